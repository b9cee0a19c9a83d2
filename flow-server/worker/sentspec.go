package worker

import (
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// specAsSent is the computation's spec as a real worker writes it back, with the defaults filled in.
// Here and below, a bare call of MapAt adds an empty map for an absent key.
func (c *computation) specAsSent() *yson.Node {
	n := cloneMap(c.spec.Node)
	n.Set("group_by_schema", c.spec.GroupBy.Node())
	n.Set("input_stream_ids", listNode(c.spec.Inputs))
	n.Set("output_stream_ids", listNode(c.spec.Outputs))
	for _, key := range []string{
		"parameters", "source_streams", "sinks", "timer_streams", "key_visitor_streams", "required_resource_ids",
		"external_state_managers", "external_state_joiners", "state_joiners", "watermark_strategy", "streams_dependency",
	} {
		n.MapAt(key)
	}
	for name, parents := range order.ByKey(c.spec.Dependencies) {
		n.Get("streams_dependency").Set(name, listNode(parents))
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

// dynamicAsSent fills in the defaults that a companion may read.
func dynamicAsSent(d *spec.Dynamic) *yson.Node {
	n := cloneMap(d.Node)
	n.MapAt("parameters")
	n.Set("draining", boolNode(false))
	n.Set("max_rows_per_batch", intNode(int64(d.MaxRows)))
	n.Set("max_bytes_per_batch", intNode(int64(d.MaxBytes)))
	n.Set("batch_duration", intNode(d.BatchDuration.Milliseconds()))
	return n
}

func resourceDynamicAsSent(r *spec.Resource) *yson.Node {
	n := cloneMap(r.DynamicNode)
	n.MapAt("parameters")
	return n
}
