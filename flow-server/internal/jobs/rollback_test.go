package jobs_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// The tests here run older code on what newer code has stored.

func TestInternalStateKeepsUnknownKeys(t *testing.T) {
	const newer = "{b=1;balance=125}"
	for _, stored := range []string{newer, string(binaryYSON(yson.RawValue(newer)))} {
		fill := func(messages ...string) *batch {
			return (&plan{Spec: internalState}).batch().messages(messages...).state("s", "A", stored)
		}
		c := transform(t, scripted("s", addB))
		c.expect(fill("A=touch", "A=1+-1"))
		c.expect(fill("A=1"), `s[A]={"b"=2;"balance"=125;}`)
		c.expect(fill("A=clear+1"), `s[A]={"b"=1;}`)

		setting := auditing(t, "s", func(ctx *flow.Context, state *flow.State[onlyB], step string) {
			state.Set(ctx, onlyB{int64(len(step))})
			if step == "bad" {
				panic("refused")
			}
		})
		setting.expect(fill("A=x"))
		setting.expect(fill("A=xx", "A=bad"), `s[A]={"b"=2;"balance"=125;}`)
	}
}

func TestStateInAnotherSpellingIsNotRewritten(t *testing.T) {
	p := &plan{Spec: internalState}
	for _, stored := range []string{"{}", "#", "{b=#}", "{b=1u}"} {
		transform(t, scripted("s", addB)).expect(p.batch().messages("A=touch").state("s", "A", stored))
	}
	transform(t, scripted[tallyMarks]("s", nil)).expect(p.batch().messages("A=touch").state("s", "A", "III"))
	transform(t, scripted[wrapperspb.Int64Value]("s", nil)).expect(p.batch().messages("A=touch").state("s", "A", "\x08\x01\x08\x02"))
}

func TestProtobufKeepsUnknownFieldsThroughSet(t *testing.T) {
	unknown := protowire.AppendVarint(protowire.AppendTag(nil, 9, protowire.VarintType), 5)
	c := transform(t, updating("s", func(ctx *flow.Context, state *flow.State[wrapperspb.StringValue], in row) {
		state.Set(ctx, wrapperspb.StringValue{Value: in.V})
	}))
	stored := append(must(proto.Marshal(wrapperspb.String("old"))), unknown...)
	response := c.send((&plan{Spec: internalState}).batch().messages("A=new").state("s", "A", string(stored)))
	if got := string(response.Data.InternalStates[0].Items[0].State); got != strings.Replace(string(stored), "old", "new", 1) {
		t.Errorf("%q", got)
	}
}

func TestRowKeepsTheCellsThatDidNotChange(t *testing.T) {
	type older struct {
		A onlyB `yson:"a"`
		B int64 `yson:"b"`
	}
	const schema = `[{name=a;type=any};{name=b;type=int64}]`
	c := transform(t, scripted("/e", func(value *older, text string) { add(&value.B, text) }))
	fill := func(message string) *batch {
		return (&plan{Spec: externalState}).batch().messages(message).external("/e", schema, "A", map[string]any{"a": yson.RawValue("{b=1;c=2}")})
	}
	c.expect(fill("A=touch"))
	c.expect(fill("A=1"), `/e[A]=({"b"=1;"c"=2;},1)`)
	transform(t, scripted("/e", addB)).expect((&plan{Spec: externalState}).batch().messages("A=touch").external("/e", abSchema, "A", map[string]any{"a": "x"}))
}
