package jobs_test

import (
	"fmt"
	"math/big"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// auditing runs a handler of a state under an OnFailure that would drop any message.
func auditing[T any](t *testing.T, name string, handle func(*flow.Context, *flow.State[T], string)) *companion {
	return audited(t, flow.Transform("c", func(job *flow.Job) error {
		state := flow.NewState[T](job, name)
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			handle(ctx, state, in.V)
			return nil
		}).OnFailure(func(*flow.Context, error) error { return nil })
		return nil
	}))
}

type basket struct {
	Items map[string]int64 `yson:"items"`
	Total *big.Int         `yson:"total"`
	Note  any              `yson:"note"`
	At    time.Time        `yson:"at"`
	Wait  yson.Duration    `yson:"wait"`
	Raw   *yson.RawValue   `yson:"raw"`
	Ratio *big.Float       `yson:"ratio"`
	Host  net.IP           `yson:"host"`
	Link  *url.URL         `yson:"link"`
	Inner any              `yson:"inner" json:"-"`
	index []string         `yson:"-"`
}

func TestAuditNamesTheStateAndTheField(t *testing.T) {
	c := auditing(t, "s", func(ctx *flow.Context, state *flow.State[basket], step string) {
		got, _ := state.Get(ctx)
		switch step {
		case "sound":
			b := state.Mutate(ctx)
			b.Items, b.Total, b.Note, b.At = map[string]int64{"a": 1}, big.NewInt(0), []any{int64(1)}, time.Now()
			b.Ratio, b.Host, b.Link = big.NewFloat(0.5), net.IPv4(10, 0, 0, 1).To4(), must(url.Parse("https://example.com/a b")).JoinPath("c")
			b.Raw, b.index = new(yson.RawValue("{a = 1}")), []string{"a"}
		case "get-set":
			got.Items["b"]++
			got.Wait = 1
			state.Set(ctx, got)
		case "get":
			got.Items["c"]++
		case "get-private":
			got.Total.SetInt64(5)
		case "int":
			state.Mutate(ctx).Note = map[string]any{"n": 1}
		case "set-int":
			state.Set(ctx, basket{Note: 1})
		case "zone":
			state.Mutate(ctx).At = time.Unix(epoch, 0).In(time.FixedZone("CET", 3600))
		case "float":
			state.Mutate(ctx).Ratio = big.NewFloat(0.1)
		case "json":
			state.Mutate(ctx).Inner = 1
		case "round":
			state.Mutate(ctx).Wait = 1
		}
	})
	p := &plan{Spec: internalState}
	c.send(p.batch().messages("A=sound", "A=read", "A=get-set", "A=read"))
	for step, says := range map[string]string{
		"get":         "the field Items was changed through what Get returned",
		"get-private": "the field Total",
		"int":         `the field Note["n"] holds a value of type int, which reads back as int64`,
		"set-int":     "the field Note holds a value of type int",
		"zone":        `the field At holds a time in the location "CET"`,
		"float":       "the field Ratio holds a big.Float that reads back as another value",
		"json":        "the field Inner holds a value of type int",
		"round":       "the field Wait has a part of a millisecond",
	} {
		c.refuses(p.batch().messages("A=sound", "A="+step, "A=sound"), `message "m2"`, `state "s"`, says)
		c.refuses(p.batch().messages("A="+step).state("s", "A", `{items={};total="1"}`), says)
	}
}

func TestAuditFindsAChangeToALargeStateOnceItsBudgetIsSpent(t *testing.T) {
	c := auditing(t, "s", func(ctx *flow.Context, state *flow.State[map[string]int64], step string) {
		if seen, _ := state.Get(ctx); step != "" {
			seen[step]++
		}
	})
	b := (&plan{Spec: internalState}).batch().state("s", "A", largeMap(10_000))
	c.refuses(b.messages(strings.Fields(strings.Repeat("A ", 50))...).messages("A=id7"), `state "s" of key`, `the entry ["id7"] was changed`)
}

func largeMap(entries int) string {
	var text strings.Builder
	for i := range entries {
		fmt.Fprintf(&text, "id%d=1;", i)
	}
	return "{" + text.String() + "}"
}

func TestAuditLetsSetRoundAColumnButNotMutate(t *testing.T) {
	type seen struct {
		At time.Time `yson:"at"`
	}
	const schema = `[{name=at;type=datetime}]`
	c := auditing(t, "/e", func(ctx *flow.Context, state *flow.State[seen], step string) {
		if step == "set" {
			state.Set(ctx, seen{time.Unix(epoch, 5)})
		} else {
			state.Mutate(ctx).At = time.Unix(epoch, 5)
		}
	})
	fill := func(message string) *batch {
		return (&plan{Spec: externalState}).batch().messages(message).external("/e", schema, "A", seen{})
	}
	c.expect(fill("A=set"), fmt.Sprintf("/e[A]=(%d)", epoch))
	c.refuses(fill("A=mutate"), `state "/e"`, "the field At", "round it first")
}

func TestAuditFindsAChangeToAJoinedRow(t *testing.T) {
	c := audited(t, flow.Transform("c", joining(func(columns *map[string]any) string {
		delete(*columns, "b")
		return ""
	})))
	c.refuses((&plan{Spec: `external_state_joiners={"/j"={}}`}).batch().messages("a").joined("/j", abSchema, "a", onlyB{1}), `state "/j"`, "was changed")
}
