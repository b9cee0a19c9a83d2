package operators

import (
	"errors"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// entering enters each row for the best two of its end and key. One with a count of 99 then fails.
func entering(prepare func(*flow.Job, *flow.Input[ranked])) flow.Component {
	return flow.Transform("enter", func(job *flow.Job) error {
		candidates := operator.Top("counts", "best", 2, byCount, "key", "end").NewCandidates(job)
		prepare(job, flow.NewInput[ranked](job, "rows").OnMessage(func(ctx *flow.Context, r ranked) error {
			candidates.Emit(ctx, at(r.End), r)
			if r.Count == 99 {
				return errors.New("no luck")
			}
			return nil
		}))
		return nil
	})
}

func counts(end int64, key string, values ...int64) (rows []ranked) {
	for _, value := range values {
		rows = append(rows, ranked{end, key, value})
	}
	return rows
}

func TestCandidatesLeaveOutOnlyWhatTheirBatchHasBeaten(t *testing.T) {
	p := flowtest.Alone(t, entering(func(job *flow.Job, _ *flow.Input[ranked]) { flow.KeyBy[string](job, "key") }))
	others := []ranked{{2000, "a", 1}, {1000, "b", 1}}
	flowtest.Push(p, "rows", append(counts(1000, "a", 5, 3, 2, 3, 9, 3), others...)...)
	flowtest.Expect(p, "counts", append(counts(1000, "a", 5, 3, 3, 9), others...)...)

	flowtest.Push(p, "rows", ranked{1000, "a", 1})
	if got := flowtest.TakeMessages[ranked](p, "counts"); len(got) != 1 || !got[0].EventTime.Equal(at(0)) {
		t.Errorf("the next batch sent %v", got)
	}

	p.AdvanceWatermark(at(1000))
	late := counts(1000, "a", 3, 2, 1)
	flowtest.Push(p, "rows", late...)
	flowtest.Expect(p, "counts", late...)
}

func TestCandidateThatIsUndoneBeatsNoOther(t *testing.T) {
	p := flowtest.Alone(t, entering(func(job *flow.Job, in *flow.Input[ranked]) {
		flow.KeyBy[string](job, "key")
		in.OnFailure(func(*flow.Context, error) error { return nil })
	}))
	flowtest.Push(p, "rows", counts(1000, "a", 99, 99, 1)...)
	flowtest.Expect(p, "counts", ranked{1000, "a", 1})
}

func TestCandidatesOfADeterministicJobDoNotDependOnTheBatch(t *testing.T) {
	p := flowtest.Alone(t, entering(func(job *flow.Job, _ *flow.Input[ranked]) {
		flow.KeyBy[string](job, "key")
		job.SetDeterministic()
	}), flowtest.Swift())
	rows := counts(1000, "a", 3, 2, 1)
	flowtest.Push(p, "rows", rows...)
	flowtest.Expect(p, "counts", rows...)
}
