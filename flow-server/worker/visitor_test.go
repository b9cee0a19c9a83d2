package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
)

func TestWhatAVisitorSweeps(t *testing.T) {
	const lookup, driven = spec.SimpleJoiner, spec.VisitorJoiner
	for _, c := range []struct{ names, joiner, want string }{
		{``, lookup, "external internal "},
		{``, driven, "external internal "},
		{`names=["/s"]`, lookup, "internal "},
		{`external_names=["/e";"/j"]`, lookup, "external "},
		{`external_names=["/j"]`, driven, "joined "},
		{`names=["/s"];weak_external_names=["/j"]`, driven, "internal "},
	} {
		visited := ""
		companion := &fake{handle: func(batch *call) {
			for _, v := range batch.GetVisits() {
				visited += keyText(v.GetKey()) + " "
			}
		}}
		p := pipeline{dynamic: onePartition, computations: fmt.Sprintf(`c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};
			key_visitor_streams={v={%s}};external_state_managers={"/e"={}};external_state_joiners={"/j"={class_name=%q}}}`, c.names, c.joiner)}
		value := schema("[{name=n;type=int64}]")
		p.options.Tables = map[string]*public.Schema{"c/e": value, "c/j": value}
		r := p.start(t, companion)
		for state, key := range map[string]string{"s": "internal", "/e": "external", "/j": "joined"} {
			r.ok(r.Table("c", state).Put(row(key), row(1)))
		}
		r.ok(r.Visit(t.Context(), "v"))
		keys := strings.Fields(visited)
		slices.Sort(keys)
		equal(t, keys, strings.Fields(c.want))
	}
}
