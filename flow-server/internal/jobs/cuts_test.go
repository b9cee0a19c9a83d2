package jobs_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// The tests here hold a later call of one batch to what it would see in the next batch.

// names is a state whose stored form is empty when it has none, and which cannot be read from that.
type names struct{ all []string }

func (n *names) MarshalState() ([]byte, error) { return []byte(strings.Join(n.all, ",")), nil }

func (n *names) UnmarshalState(data []byte) error {
	if len(data) == 0 {
		return errors.New("no names")
	}
	n.all = strings.Split(string(data), ",")
	return nil
}

// emptying stores an empty value for the message "mutate" or "set", and reports on the state for any other.
func emptying[T any](name string, empty func(*T)) func(*flow.Job) error {
	return func(job *flow.Job) error {
		state, out := flow.NewState[T](job, name), flow.NewOutput[row](job, "out")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			switch in.V {
			case "mutate":
				empty(state.Mutate(ctx))
			case "set":
				state.Set(ctx, *new(T))
			case "fail":
				state.Mutate(ctx)
				return errors.New("refused")
			default:
				_, ok := state.Get(ctx)
				out.Emit(ctx, row{K: fmt.Sprint(ok)})
			}
			return nil
		}).OnFailure(func(_ *flow.Context, cause error) error {
			if cause.Error() != "refused" {
				return cause
			}
			return nil
		})
		return nil
	}
}

func TestValueThatIsStoredAsNoneReadsAsNoneAtOnce(t *testing.T) {
	type optionalB struct {
		B *int64 `yson:"b"`
	}
	for _, how := range []string{"A=mutate", "A=set"} {
		for _, setup := range []func(*flow.Job) error{
			emptying("s", func(b *[]byte) { *b = []byte{} }),
			emptying("s", func(n *names) { n.all = []string{} }),
			emptying("s", (*wrapperspb.StringValue).Reset),
		} {
			transform(t, setup).expect((&plan{Spec: internalState}).batch().messages(how, "A=fail", "A=get"), "[m3] 7(false,)", "s[A]=erased")
		}
		c, p := transform(t, emptying("/e", func(v *optionalB) { v.B = nil })), &plan{Spec: externalState}
		c.expect(p.batch().messages(how, "A=get").external("/e", abSchema, "A", onlyB{1}), "[m2] 7(false,)", "/e[A]=(#,#)")
		c.expect(p.batch().messages(how, "A=get").external("/e", abSchema, "A", map[string]any{"a": "x", "b": 1}), "[m2] 7(true,)", "/e[A]=(x,#)")
	}
}

func TestWriteAfterClearDoesNotReachTheNextCall(t *testing.T) {
	transform(t, func(job *flow.Job) error {
		state := flow.NewState[int64](job, "s")
		return each(func(ctx *flow.Context, in row, _ *flow.Output[row]) error {
			n := state.Mutate(ctx)
			if in.V == "clear" {
				state.Clear(ctx)
			}
			*n++
			return nil
		})(job)
	}).expect((&plan{Spec: internalState}).batch().messages("A=clear", "A"), "s[A]=1")
}

func TestMapOfColumnsIsTheWholeRow(t *testing.T) {
	c := transform(t, scripted("/e", func(columns *map[string]any, name string) { delete(*columns, name) }))
	c.expect((&plan{Spec: externalState}).batch().messages("A=a").external("/e", abSchema, "A", map[string]any{"a": "x", "b": 1}), "/e[A]=(#,1)")
}

func TestChangingAKeptKeyDoesNotReachTheNextCall(t *testing.T) {
	transform(t, func(job *flow.Job) error {
		key := flow.NewKey[struct {
			K []byte `yson:"k"`
		}](job)
		return each(func(ctx *flow.Context, _ row, out *flow.Output[row]) error {
			k := key.Get(ctx).K
			defer clear(k)
			return echo(ctx, row{K: string(k)}, out)
		})(job)
	}).expect((&plan{}).batch().messages("A", "A"), "[m1] 7(A,)", "[m2] 7(A,)")
}

func TestUndoTakesBackChangesBetweenGetAndSet(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		state := flow.NewState[map[string]int](job, "s")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			counts, _ := state.Get(ctx)
			if in.V == "read" {
				return nil
			}
			if counts[in.V]++; in.V == "bad" {
				return errors.New("refused")
			}
			state.Set(ctx, counts)
			return nil
		}).OnFailure(func(*flow.Context, error) error { return nil })
		return nil
	})
	c.expect((&plan{Spec: internalState}).batch().messages("A=bad", "A=x", "A=read", "A=bad", "A=x").state("s", "A", "{x=1}"), `s[A]={"x"=3;}`)
}
