package check

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// checkUpdates refuses an input that takes each result for final, behind a job that sends results again.
func (c *checker) checkUpdates(id string) {
	for stream, in := range order.ByKey(c.plans[id].InputOf) {
		if !in.RefusesUpdates {
			continue
		}
		for producer, planned := range order.ByKey(c.plans) {
			if cause := planned.Declared.Updates; cause != "" && slices.Contains(planned.Spec.Outputs, stream) {
				c.places.Computation(id).At("input_stream_ids", stream).Errorf(
					"it takes each row of %q for final, but %q sends updates, because of %s; Flow cannot take a result back, "+
						"so remove that, or send the updates to a sorted table from a computation of their own", stream, producer, cause)
			}
		}
	}
}
