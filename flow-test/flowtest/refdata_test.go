package flowtest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type rated struct {
	Rate int64 `yson:"rate"`
}

// rating stamps each row with the rate, and then calls after.
func rating(after func()) flow.Component {
	return flow.Transform("rating", func(job *flow.Job) error {
		rate := refdata.Use[int64](job, "rate")
		out := flow.NewOutput[rated](job, "out")
		flow.NewInput[rated](job, "in").OnMessage(func(ctx *flow.Context, _ rated) error {
			current, err := rate.Get(ctx)
			if err != nil {
				return err
			}
			out.Emit(ctx, rated{current})
			after()
			return nil
		})
		return nil
	})
}

var ratingWithClass = flow.Bundle(rating(func() {}), refdata.Class("Rate", refdata.JSON[int64]))

func TestReferenceDataIsFaked(t *testing.T) {
	for _, code := range []flow.Component{rating(func() {}), ratingWithClass} {
		p := flowtest.Alone(t, code, flowtest.Fake("rate", refdata.Fixed[int64](3)))
		flowtest.Push(p, "in", rated{})
		flowtest.Expect(p, "out", rated{3})
	}
}

func TestReferenceDataFollowsItsFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rate.json")
	save := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(file, time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
	}
	save("1")
	p := flowtest.Alone(t, ratingWithClass, flowtest.Parameters("rate", fmt.Sprintf("{file = %q}", file)))
	for i, text := range []string{"2", "broken"} {
		save(text)
		p.Reconfigure("rate", fmt.Sprintf("{version = %d}", i))
		flowtest.Push(p, "in", rated{})
		flowtest.Expect(p, "out", rated{2})
	}
}

func TestReferenceDataComesThroughTheSharedClient(t *testing.T) {
	p := flowtest.Alone(t, ratingWithClass, flowtest.Parameters("rate", `{url = "https://rates.example"}`),
		flowtest.HTTP(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "7") })))
	flowtest.Push(p, "in", rated{})
	flowtest.Expect(p, "out", rated{7})
}

func TestReferenceDataStandsStillDuringABatch(t *testing.T) {
	var loads atomic.Int64
	class := refdata.ClassFrom("Rate", "loads", func(_ context.Context, loads *atomic.Int64) (int64, error) { return loads.Add(1), nil })
	awaitRefresh := func() {
		for before := loads.Load(); loads.Load() < before+2; {
			time.Sleep(time.Millisecond)
		}
	}
	p := flowtest.Alone(t, flow.Bundle(rating(awaitRefresh), class), flowtest.Fake("loads", &loads), flowtest.DynamicParameters("rate", "{period = 1}"))
	flowtest.Push(p, "in", rated{}, rated{}, rated{})
	flowtest.Push(p, "in", rated{})
	if got := flowtest.Take[rated](p, "out"); len(got) != 4 || got[0] != got[1] || got[1] != got[2] || got[2] == got[3] {
		t.Errorf("got %v, want three of one rate and one of another", got)
	}
}
