package worker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// respond sends one message to a transform whose output and external state have these columns.
func respond(t *testing.T, columns string, handle func(*call)) (*rig, error) {
	t.Helper()
	r := pipeline{
		computations: `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};external_state_managers={"/e"={}}}`,
		options: worker.Options{
			Streams: map[string]*public.Schema{"out": schema(columns)},
			Tables:  map[string]*public.Schema{"c/e": schema(columns)},
		},
	}.start(t, &fake{handle: handle})
	r.ok(r.Push("in", 0, event("a", 100)))
	return r, r.Settle(t.Context())
}

func TestMessageSizeCountsColumnsAndNames(t *testing.T) {
	const width = 310
	columns := "["
	for i := range width {
		columns += fmt.Sprintf("{name=c%d;type=string};", i)
	}
	emit := func(size int) (*rig, error) {
		cells := make([]any, width)
		cells[7] = strings.Repeat("x", size)
		return respond(t, columns+"]", func(c *call) { c.emit(c.id(0), "out", row(cells...)) })
	}
	r, err := emit(0)
	r.ok(err)
	largest := 16<<20 - 130 - len(r.messages["out"][0].ID) - len("out") - 16*width
	_, err = emit(largest)
	r.ok(err)
	_, err = emit(largest + 1)
	brokenRule(t, err, "has 16777217 bytes", false)
	// A real worker refused this one.
	_, err = emit(16_772_170)
	brokenRule(t, err, "the limit is 16777216", false)
}

func TestJSONDepth(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat("[", depth-1) + `{"\"[[":"{"}` + strings.Repeat("]", depth-1)
	}
	for typ, form := range map[string]string{
		"json":                                   "",
		"{type_name=list;item=json}":             `["1";%q]`,
		"{type_name=dict;key=string;value=json}": `[[k;%q]]`,
		"{type_name=optional;item={type_name=optional;item=json}}":           `[%q]`,
		"{type_name=struct;members=[{name=a;type=utf8};{name=b;type=json}]}": `["` + nested(300)[:299] + `";%q]`,
		"{type_name=variant;elements=[{type=int64};{type=json}]}":            `[1;%q]`,
	} {
		t.Run(typ, func(t *testing.T) {
			columns := "[{name=doc;type_v3=" + typ + "}]"
			payload := func(depth int) []byte {
				if form == "" {
					return row(nested(depth))
				}
				return row(table.Value{Type: table.ValueComposite, Bytes: fmt.Appendf(nil, form, nested(depth))})
			}
			for _, send := range []func(*call, []byte){
				func(c *call, row []byte) { c.emit(c.id(0), "out", row) },
				func(c *call, row []byte) { c.result.ExternalStates = []*pb.State{stateOf("/e", c.key(0), row)} },
			} {
				r, err := respond(t, columns, func(c *call) { send(c, payload(255)) })
				r.ok(err)
				_, err = respond(t, columns, func(c *call) { send(c, payload(256)) })
				brokenRule(t, err, "nested 256 deep", true)
				fails(t, err, `column "doc"`)
			}
		})
	}
}

func TestInternalStateSize(t *testing.T) {
	store := func(size int) (*rig, error) {
		return respond(t, "[{name=n;type=int64}]", func(c *call) {
			c.result.InternalStates = []*pb.State{stateOf("s", c.key(0), make([]byte, size))}
		})
	}
	r, err := store(16 << 20)
	r.ok(err)
	equal(t, r.Table("c", "s").Len(), 1)
	_, err = store(16<<20 + 1)
	brokenRule(t, err, `internal state "s" has 16777217 bytes`, false)
	fails(t, err, `"a"]`)
}
