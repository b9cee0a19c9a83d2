package worker

import (
	_ "embed"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

//go:embed sentspec.yson
var sentDefaultsText []byte

// sentDefaults holds the values that a real worker writes for the keys that a spec leaves out.
var sentDefaults = sync.OnceValue(func() *yson.Node {
	defaults, err := yson.Parse(sentDefaultsText)
	if err != nil {
		panic(err)
	}
	return defaults
})

// eachEntry is a key of the defaults whose value holds those of every entry of its map.
const eachEntry = "*"

// fillDefaults adds the defaults that a map lacks, at every depth.
func fillDefaults(n, defaults *yson.Node) {
	for _, pair := range defaults.Pairs {
		switch given := n.Get(pair.Key); {
		case pair.Key == eachEntry:
			for _, entry := range n.Pairs {
				fillDefaults(n.MapAt(entry.Key), pair.Value)
			}
		case pair.Value.Kind == yson.KindMap:
			fillDefaults(n.MapAt(pair.Key), pair.Value)
		case given == nil || given.Kind == yson.KindEntity:
			n.Set(pair.Key, pair.Value)
		}
	}
}

// withDefaults returns a copy of a spec of this kind as a real worker writes it back.
func withDefaults(kind string, given *yson.Node) *yson.Node {
	n := cloneMap(given)
	fillDefaults(n, sentDefaults().Get(kind))
	return n
}

// specAsSent is the computation's spec with its defaults, and with all that Flow derives when it reads one.
func (c *computation) specAsSent() *yson.Node {
	n := withDefaults("computation", c.spec.Node)
	n.Set("group_by_schema", c.spec.GroupBy.Node())
	n.Set("input_stream_ids", listNode(c.spec.Inputs))
	n.Set("output_stream_ids", listNode(c.spec.Outputs))
	for name, parents := range order.ByKey(c.spec.Dependencies) {
		n.Get("streams_dependency").Set(name, listNode(slices.Sorted(slices.Values(parents))))
	}
	for name, timer := range c.spec.Timers {
		sent := n.MapAt("timer_streams", name)
		sent.Set("time_type", textNode(string(timer.TimeType)))
		sent.Set("deduplicate_equal_timestamps", boolNode(timer.Deduplicate))
	}
	for name, joiner := range c.spec.Joiners {
		if joiner.KeyOverride != nil {
			n.Get("external_state_joiners", name, "join_on").Set("key_schema_override", joiner.KeyOverride.Node())
		}
	}
	fillRequirements(n.Get("required_resource_ids"), c.spec.Resources)
	return n
}

func fillRequirements(n *yson.Node, requirements map[string]spec.Requirement) {
	for id, requirement := range order.ByKey(requirements) {
		sent := n.MapAt(id)
		sent.Set("worker", boolNode(requirement.Worker))
		sent.Set("controller", boolNode(requirement.Controller))
	}
}

// dynamicAsSent also spells the sizes and the pace of batches as plain numbers.
func dynamicAsSent(d *spec.Dynamic) *yson.Node {
	n := withDefaults("dynamic_computation", d.Node)
	n.Set("draining", boolNode(false))
	n.Set("max_rows_per_batch", intNode(int64(d.MaxRows)))
	n.Set("max_bytes_per_batch", intNode(int64(d.MaxBytes)))
	n.Set("batch_duration", intNode(d.BatchDuration.Milliseconds()))
	for _, visitor := range n.Get("key_visitor_streams").Pairs {
		visitor.Value.Set("period", intNode(d.Visitors[visitor.Key].Period.Milliseconds()))
	}
	return n
}

func resourceAsSent(r *spec.Resource) *yson.Node {
	n := withDefaults("resource", r.Node)
	fillRequirements(n.Get("dependencies"), r.Dependencies)
	return n
}

func resourceDynamicAsSent(r *spec.Resource) *yson.Node {
	return withDefaults("dynamic_resource", r.DynamicNode)
}
