package check

import (
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// checkUpdates refuses an input that takes each result for final, anywhere behind a job that sends results again.
func (c *checker) checkUpdates(id string) {
	for stream, in := range order.ByKey(c.plans[id].InputOf) {
		if !in.RefusesUpdates {
			continue
		}
		for _, producer := range c.upstreamOf(stream) {
			if planned := c.plans[producer]; planned != nil && planned.Declared.Updates != "" {
				c.places.Computation(id).At("input_stream_ids", stream).Errorf(
					"it takes each row of %q for final, but %q sends updates, because of %s; Flow cannot take a result back, "+
						"so remove that, or send the updates to a sorted table from a computation of their own", stream, producer, planned.Declared.Updates)
			}
		}
	}
}

// upstreamOf returns the computations whose outputs lead to a stream, in order of their ids.
func (c *checker) upstreamOf(stream string) []string {
	found := map[string]bool{}
	for streams := []string{stream}; len(streams) > 0; streams = streams[1:] {
		for id, computation := range c.config.Computations {
			if !found[id] && slices.Contains(computation.Outputs, streams[0]) {
				found[id] = true
				streams = append(streams, computation.Inputs...)
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
