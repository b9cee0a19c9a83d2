package worker_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// Planning trusts the check. So whatever stands in place of any one value, New must refuse it or plan it, and never panic.
func TestPlanningTrustsOnlyWhatIsChecked(t *testing.T) {
	config := must(spec.Load("../internal/spec/testdata/pipeline.yson"))
	sum := config.Root.Get("spec", "computations", "sum")
	sum.Set("key_visitor_streams", node(`{v={names=[];external_names=["/profile"];upstream_streams=[orders]}}`))
	sum.Set("timer_streams", node(`{flush={streams=[orders]};late={streams_with_delays={orders=1}}}`))
	sum.Set("streams_dependency", node(`{totals=[orders;flush;v];v=[orders]}`))
	sum.Set("external_state_joiners", node(`{"/j"={join_on={key_schema_override=[{name=user;type=string}];key_provider_streams=[orders]}}}`))
	options := worker.Options{Companion: &fake{}, Tables: map[string]*table.Schema{"sum/profile": schema("$ROW"), "sum/j": schema("$ROW")}}
	must(worker.New(config, options))

	var walk func(n *yson.Node)
	walk = func(n *yson.Node) {
		original := *n
		for _, text := range []string{"#", "{}", "[]", "-1", "0", "x", "[x]", "totals", "{x={}}"} {
			*n = *node(text)
			_, _ = worker.New(config, options)
		}
		*n = original
		for _, pair := range n.Pairs {
			walk(pair.Value)
		}
		for _, item := range n.Items {
			walk(item)
		}
	}
	walk(config.Root)
}
