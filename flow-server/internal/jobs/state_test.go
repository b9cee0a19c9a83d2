package jobs_test

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	internalState = "parameters={internal_states=[s]};"
	externalState = `external_state_managers={"/e"={}};`
	abSchema      = `[{name=a;type=string};{name=b;type=int8}]`
)

// scripted returns a set-up whose messages say "get", "clear", "touch", "fail", "panic", or else what to give to change.
// Several steps are joined by "+".
func scripted[T any](name string, change func(value *T, text string)) func(*flow.Job) error {
	return func(job *flow.Job) error {
		state := flow.NewState[T](job, name)
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			for step := range strings.SplitSeq(in.V, "+") {
				switch step {
				case "get":
					value, ok := state.Get(ctx)
					out.Emit(ctx, row{strconv.FormatBool(ok), fmt.Sprint(value)})
				case "clear":
					state.Clear(ctx)
				case "touch":
					state.Mutate(ctx)
				case "fail":
					return errors.New("the cause " + strings.Repeat("ж", 50_000))
				case "panic":
					panic("the cause " + strings.Repeat("ж", 50_000))
				default:
					change(state.Mutate(ctx), step)
				}
			}
			return nil
		})(job)
	}
}

func add(n *int64, text string) { *n += must(strconv.ParseInt(text, 10, 64)) }

type onlyB struct {
	B int64 `yson:"b"`
}

func addB(value *onlyB, text string) { add(&value.B, text) }

func TestCase17TimersAndVisitsFollowMessagesAndSeeTheirKey(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		key, seen, out := flow.NewKey[string](job), flow.NewState[int64](job, "s"), flow.NewOutput[row](job, "out")
		report := func(ctx *flow.Context, more int64) error {
			*seen.Mutate(ctx)++
			return echo(ctx, row{key.Get(ctx), fmt.Sprint(ctx.Stream(), *seen.Mutate(ctx), more)}, out)
		}
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error { return report(ctx, 0) })
		flow.NewTimer(job, "alarm").OnFire(func(ctx *flow.Context, due time.Time) error { return report(ctx, due.Unix()-epoch) })
		job.OnVisit(func(ctx *flow.Context) error { return report(ctx, int64(len(ctx.Row().Columns()))) })
		return nil
	})
	p := &plan{Spec: internalState + "timer_streams={alarm={}};key_visitor_streams={sweep={}};streams_dependency={out=[in;alarm;sweep]}"}
	c.expect(p.batch().timer("alarm", "a").visit("sweep", "b").state("s", "b", "7"), "[t1] 7(a,alarm1 101)", "[v2] 7(b,sweep8 0)", "s[a]=1", "s[b]=8")
	c.expect(p.batch().visit("sweep", "a").timer("alarm", "a").messages("a"), "[m3] 7(a,in1 0)", "[t2] 7(a,alarm2 102)", "[v1] 7(a,sweep3 0)", "s[a]=3")
	c.refuses(p.batch().visit("alarm", "a"), "visit", "alarm")
}

func TestCase18And19OnlyChangedStateGoesBack(t *testing.T) {
	c, p := transform(t, scripted("s", add)), &plan{Spec: internalState}
	c.expect(p.batch().messages("A=1", "A=1"), "s[A]=2")
	c.expect(p.batch().messages("A=get", "B=clear+get", "C=touch", "D=get").state("s", "A", "4").state("s", "B", "5").state("s", "C", "\x02\x0c").state("s", "D", "#"),
		"[m1] 7(true,4)", "[m2] 7(false,0)", "[m4] 7(true,0)", "s[B]=erased")
}

func TestTransformSourceKeepsStateByItsPartitionKey(t *testing.T) {
	c := start(t, flow.Source("c", scripted("s", add)))
	c.expect((&plan{Class: spec.TransformSource, Spec: internalState}).batch().messages("p=1", "p=2"), "s[p]=3")
	c.refuses((&plan{Class: spec.SwiftSource, Spec: internalState}).batch().messages("p=1"), "Swift classes have no state")
}

func TestEqualMapsAreNotSentBack(t *testing.T) {
	value := map[string]int{}
	for i := range 20 {
		value[fmt.Sprint("key", i)] = i
	}
	c, p := transform(t, scripted[map[string]int]("s", nil)), &plan{Spec: internalState}
	b := p.batch()
	for i := range 100 {
		b.messages(fmt.Sprint(i, "=touch")).state("s", fmt.Sprint(i), string(must(yson.MarshalFormat(value, yson.FormatBinary))))
	}
	c.expect(b)
}

func TestCase20EmptyValueIsAnErasure(t *testing.T) {
	c := transform(t, scripted("s", func(b *[]byte, text string) { *b = []byte(text) }))
	c.expect((&plan{Spec: internalState}).batch().messages("A=", "B=\xff").state("s", "A", "old"), "s[A]=erased", `s[B]="\xff"`)
}

func TestBytesAreCopiedInAndOut(t *testing.T) {
	type blob struct {
		V []byte `yson:"v"`
	}
	c := transform(t, func(job *flow.Job) error {
		state, out, buffer := flow.NewState[[]byte](job, "s"), flow.NewOutput[blob](job, "out"), make([]byte, 3)
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			copy(buffer, in.V)
			out.Emit(ctx, blob{buffer})
			state.Set(ctx, buffer)
			copy(buffer, "xxx")
			return nil
		})
		return nil
	})
	c.expect((&plan{Spec: internalState}).batch().messages("A=one", "B=two"), "[m1] 7(#,one)", "[m2] 7(#,two)", `s[A]="one"`, `s[B]="two"`)
}

func TestSetTakesACopyThatLaterCallsSee(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		state, shared := flow.NewState[map[string][]int](job, "s"), map[string][]int{"n": {0}}
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			before, _ := state.Get(ctx)
			shared["n"][0]++
			state.Set(ctx, shared)
			return echo(ctx, row{in.K, fmt.Sprint(before)}, out)
		})(job)
	})
	c.expect((&plan{Spec: internalState}).batch().messages("A", "B", "A"),
		"[m1] 7(A,map[])", "[m2] 7(B,map[])", "[m3] 7(A,map[n:[1]])", `s[A]={"n"=[3;];}`, `s[B]={"n"=[2;];}`)
}

func TestCase21OnlyDeclaredStateCanBeWritten(t *testing.T) {
	joiner := `external_state_joiners={"/j"={}}`
	transform(t, scripted("t", add)).refuses((&plan{Spec: internalState}).batch().messages("A=1"), `state "t"`, "internal_states")
	transform(t, scripted("/j", add)).refuses((&plan{Spec: joiner}).batch().messages("A=1"), "read-only")
	transform(t, scripted("s", add)).expect((&plan{Spec: internalState}).batch().messages("A=1").state("s", "outside", "1"), "s[A]=1")
	transform(t, func(job *flow.Job) error {
		state := flow.NewState[int64](job, "s")
		return whole(func(m []flow.Message[row], _ *flow.Output[row]) {
			*state.Mutate(flow.Merge(m[0].Context, m[1].Context))++
		})(job)
	}).refuses((&plan{Spec: internalState}).batch().messages("A", "B"), `state "s"`, "several keys")
}

func TestCase22RowsKeepTheColumnsThatTheCodeDoesNotName(t *testing.T) {
	c, p := transform(t, scripted("/e", addB)), &plan{Spec: externalState}
	old, nulls := map[string]any{"a": "old", "b": 1}, map[string]any{}
	b := p.batch().messages("A=get+5", "B=5", "C=clear+5", "D=clear", "E=touch").external("/e", abSchema, "A", nulls)
	for _, key := range []string{"B", "C", "D", "E"} {
		b.external("/e", abSchema, key, old)
	}
	c.expect(b, "[m1] 7(false,{0})", "/e[A]=(#,5)", "/e[B]=(old,6)", "/e[C]=(#,5)", "/e[D]=erased")
	c.refuses(p.batch().messages("A=127").external("/e", abSchema, "A", old), `state "/e"`, `"A"`, `"b"`)
	c.refuses(p.batch().messages("A=get").external("/e", rowSchema, "A", nulls), `state "/e"`, `"b"`)
	c.refuses(p.batch().messages("A=1"), "no schema")
}

func TestCase23ProtobufStateKeepsItsFormat(t *testing.T) {
	set := func(m *wrapperspb.StringValue, text string) { m.Value += text }
	stored := must(proto.Marshal(wrapperspb.String("old")))
	c, p := transform(t, scripted("/e", set)), &plan{Spec: externalState}
	fill := func(protoType string, messages ...string) *batch {
		b := p.batch().messages(messages...)
		b.ExternalStates = []*pb.State{{Name: new("/e"), Format: new(int32(1)), ProtoType: &protoType}}
		store(&b.ExternalStates, "/e", "C", stored)
		return b
	}
	const name = "google.protobuf.StringValue"
	c.expect(fill(name, "A=touch", "B=clear", "C=er"), `/e[A]=proto ""`, "/e[B]=proto erased", `/e[C]=proto "\n\x05older"`)
	c.expect(fill(name, "C=clear"), "/e[C]=proto erased")
	c.expect(p.batch().messages("A=clear"), "/e[A]=proto erased") // an older worker sends no state without items
	c.refuses(fill("other.Message", "A=touch"), "other.Message", name)
	transform(t, scripted("/e", addB)).refuses(fill(name, "A=1"), "no protobuf message")
	transform(t, scripted("s", set)).expect((&plan{Spec: internalState}).batch().messages("A=touch", "C=er").state("s", "C", string(stored)), "s[A]=erased", `s[C]="\n\x05older"`)
	transform(t, scripted[*wrapperspb.StringValue]("s", nil)).refuses((&plan{Spec: internalState}).batch().messages("A"), "not with a pointer")
}

// tallyMarks is stored as that many bars.
type tallyMarks int64

func (m *tallyMarks) MarshalState() ([]byte, error) { return []byte(strings.Repeat("|", int(*m))), nil }

func (m *tallyMarks) UnmarshalState(data []byte) error {
	*m = tallyMarks(len(data))
	return nil
}

func TestStateCodecDecidesTheStoredForm(t *testing.T) {
	c := transform(t, scripted("s", func(m *tallyMarks, _ string) { *m++ }))
	c.expect((&plan{Spec: internalState}).batch().messages("A=1").state("s", "A", "||"), `s[A]="|||"`)
}

func joining[T any](text func(*T) string) func(*flow.Job) error {
	return func(job *flow.Job) error {
		joined := flow.NewJoined[T](job, "/j")
		return each(func(ctx *flow.Context, _ row, out *flow.Output[row]) error {
			value, ok := joined.Get(ctx)
			return echo(ctx, row{strconv.FormatBool(ok), text(&value)}, out)
		})(job)
	}
}

func TestCase24JoinByAnotherKey(t *testing.T) {
	c := transform(t, joining(func(value *onlyB) string { return fmt.Sprint(value.B) }))
	p := &plan{Spec: `external_state_joiners={"/j"={join_on={key_provider_streams=[in];key_schema_override=` + strings.NewReplacer("(k)", "(v)", "name=k", "name=v").Replace(keySchema) + `}}}`}
	c.expect(p.batch().messages("a=u1", "a=u2", "u1=u3").joined("/j", abSchema, "u2", map[string]any{}).joined("/j", abSchema, "u1", onlyB{9}),
		"[m1] 7(true,9)", "[m2] 7(false,0)", "[m3] 7(false,0)")
	c.refuses(p.batch().on(inID+1, "a=u1"), `"other"`, "key_provider_streams")
}

func TestJoinedProtobufOfNoBytesIsAValue(t *testing.T) {
	b := (&plan{Spec: `external_state_joiners={"/j"={}}`}).batch().messages("a", "b", "c")
	store(&b.JoinedExternalStates, "/j", "a", []byte{}).Format = new(int32(1))
	store(&b.JoinedExternalStates, "/j", "b", must(proto.Marshal(wrapperspb.String("x"))))
	transform(t, joining((*wrapperspb.StringValue).GetValue)).expect(b, "[m1] 7(true,)", "[m2] 7(true,x)", "[m3] 7(false,)")
}

func TestCase25FailureLeavesNoTrace(t *testing.T) {
	c, p := transform(t, scripted("s", add)), &plan{Spec: internalState}
	for range 2 {
		c.refuses(p.batch().messages("fine=1", "bad=1+get+fail"), `computation "c"`, `message "m2"`, `stream "in"`, `"bad"`, "the cause")
		c.refuses(p.batch().messages("bad=1+get+panic"), "the cause", "state_test.go:")
	}
	c.expect(p.batch().bare().messages("bad=get"), "[m1] 7(false,0)")
}

func TestCorruptStateFailsBeforeAnyHandler(t *testing.T) {
	c := transform(t, scripted("s", func(*int64, string) { t.Error("a handler ran") }))
	c.refuses((&plan{Spec: internalState}).batch().messages("A=1", "B=1").state("s", "B", "{n="), `state "s"`, `"B"`, "does not decode")
}

// Keys of 16 to 32 bytes are compared by words that overlap, and all others whole.
func TestKeysThatDifferInOneByteOrInLengthStayApart(t *testing.T) {
	b, want := (&plan{Spec: internalState}).batch(), []string(nil)
	for length := range 40 {
		for changed := -1; changed < length; changed++ {
			key := bytes.Repeat([]byte("a"), length)
			if changed >= 0 {
				key[changed] = 'b'
			}
			n := len(want)
			b.messages(string(key)+"=1", string(key)+"=1").state("s", string(key), fmt.Sprint(n))
			want = append(want, fmt.Sprintf("s[%s]=%d", key, n+2))
		}
	}
	transform(t, scripted("s", add)).expect(b, want...)
}

func TestLargeRowsReachHandlersJoinsAndRowsWhole(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		joined := flow.NewJoined[onlyB](job, "/j")
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			var again row
			err := ctx.Row().Decode(&again)
			value, _ := joined.Get(ctx)
			out.Emit(ctx, row{in.K, fmt.Sprint(strings.Count(in.V, in.K), again == in, value.B)})
			return err
		})(job)
	})
	b := (&plan{Spec: `external_state_joiners={"/j"={join_on={key_schema_override=` + keySchema + `}}}`}).batch()
	b.messages("a="+strings.Repeat("a", 600_000), "b=b", "c="+strings.Repeat("c", 700_000)).joined("/j", abSchema, "c", onlyB{9})
	c.expect(b, "[m1] 7(a,600000 true 0)", "[m2] 7(b,1 true 0)", "[m3] 7(c,700000 true 9)")
}
