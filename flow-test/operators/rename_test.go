package operators

import (
	"fmt"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type (
	beforeRename struct {
		N int64 `yson:"total"`
	}
	afterRename struct {
		N int64 `yson:"cents,was=total"`
	}
	counted interface{ beforeRename | afterRename }
)

// storingInAll puts a 1 in every operator for each row, and says what each gives back.
func storingInAll[T counted]() flow.Component {
	count := func(value T) int64 { return beforeRename(value).N }
	add := func(into *T, part T) { *into = T(beforeRename{count(*into) + count(part)}) }
	return recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		windows := operator.NewWindows(job, "w", operator.Tumbling(time.Hour), add).OnClose(func(ctx *flow.Context, _ operator.Window, sum T) error {
			s(ctx, sum)
			return nil
		})
		ordered := operator.NewOrdered[T](job, "o").OnNext(func(_ *flow.Context, row T) error { return isOne(count(row)) })
		join := operator.NewJoin[T, T](job, "j", time.Hour, time.Hour).OnPair(func(_ *flow.Context, left, right T) error { return isOne(count(left) * count(right)) })
		trailing := operator.NewTrailing(job, "t", time.Hour, time.Millisecond, add)
		expiring := operator.NewExpiring[T](job, "e", time.Hour)
		return func(ctx *flow.Context, e event) {
			one := T(beforeRename{1})
			windows.Add(ctx, one)
			ordered.Add(ctx, one)
			add(expiring.Mutate(ctx), one)
			total, _ := trailing.Add(ctx, one)
			switch e.Seq {
			case 1:
				join.AddLeft(ctx, one)
			case lastSeq:
				join.AddRight(ctx, one)
				kept, _ := expiring.Get(ctx)
				s(ctx, []T{total, kept})
			}
		}
	})
}

// lastSeq is enough rows for a trailing total to pack some of its blocks.
const lastSeq = 2000

func isOne(n int64) error {
	if n != 1 {
		return fmt.Errorf("a stored row reads as %d", n)
	}
	return nil
}

func TestARenamedFieldIsReadInEveryOperator(t *testing.T) {
	p := flowtest.Alone(t, storingInAll[beforeRename]())
	var rows []event
	for seq := range int64(lastSeq - 2) {
		rows = append(rows, row(seq+1, seq))
	}
	flowtest.Push(p, "events", rows...)
	p.Upgrade(storingInAll[afterRename]())
	// The first lands in a packed block.
	flowtest.Push(p, "events", row(lastSeq-1, 200), row(lastSeq, lastSeq))
	p.Finish()
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", lastSeq, "[{2000} {2000}]"}, outcome{"k", 3_599_999, "{2000}"})
}
