package jobs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Long strings are sent from where they are, so every way in which an output can be moved, grouped or
// withdrawn must keep track of them.
func TestLongStringsReachTheResponseInTheirPlaces(t *testing.T) {
	for _, mode := range []string{"serial", "undoing", "concurrent"} {
		c := transform(t, func(job *flow.Job) error {
			out := flow.NewOutput[row](job, "out")
			input := flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
				out.Emit(ctx, row{in.V, in.V})
				if strings.HasPrefix(in.K, "bad") {
					return errors.New("refused")
				}
				out.Emit(ctx, row{in.K, ""})
				if strings.HasPrefix(in.K, "timed") {
					out.Emit(ctx, in, flow.WithEventTime(time.Unix(epoch+1, 0)), flow.Undistributed())
					out.Emit(ctx, in, flow.WithEventTime(time.Unix(epoch+1, 0)))
				}
				out.Emit(ctx, in)
				return nil
			})
			if mode != "serial" {
				input.OnFailure(func(ctx *flow.Context, _ error) error { return echo(ctx, row{K: "failed"}, out) })
			}
			if mode == "concurrent" {
				job.SetConcurrency(4)
			}
			return nil
		})
		random, b := rand.New(rand.NewPCG(1, 2)), (&plan{}).batch()
		var want []string
		for i := range 120 {
			kind := []string{"plain", "timed", "bad"}[random.IntN(3)]
			if mode == "serial" && kind == "bad" {
				kind = "plain"
			}
			k, v := fmt.Sprint(kind, i), strings.Repeat(fmt.Sprintf("%04d", i), []int{1, 40, 1023, 1024, 5000, 70_000}[random.IntN(6)])
			b.messages(k + "=" + v)
			want = append(want, fmt.Sprintf("[m%d] ", i+1)+map[string]string{
				"plain": fmt.Sprintf("7(%s,%[1]s) 7(%s,) 7(%[2]s,%[1]s)", v, k),
				"timed": fmt.Sprintf("7(%s,%[1]s) 7(%s,) 7(%[2]s,%[1]s)@1 7(%[2]s,%[1]s)", v, k),
				"bad":   "7(failed,)",
			}[kind])
		}
		got := show(c.send(b))
		for i := range want {
			if len(got) != len(want) || got[i] != want[i] {
				t.Fatalf("%s: group %d of %d is not %.100s", mode, i, len(got), want[i])
			}
		}
	}
}

func TestLongBytesAreCopiedWhenTheyAreEmitted(t *testing.T) {
	type blob struct {
		V []byte `yson:"v"`
	}
	c := transform(t, func(job *flow.Job) error {
		out := flow.NewOutput[blob](job, "out")
		flow.NewInput[blob](job).OnMessage(func(ctx *flow.Context, in blob) error {
			out.Emit(ctx, in)
			clear(in.V)
			return nil
		})
		return nil
	})
	long := strings.Repeat("x", 5000)
	c.expect((&plan{}).batch().messages("a="+long), "[m1] 7(#,"+long+")")
}
