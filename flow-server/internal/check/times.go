package check

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// checkTimeColumns warns of a job that holds the times of a column against a watermark which knows nothing of them.
// A local run may well pass, since its clock starts in the past.
func (c *checker) checkTimeColumns(id string) {
	planned := c.plans[id]
	if !planned.Declared.ExactTimes {
		return
	}
	for stream, in := range order.ByKey(planned.InputOf) {
		if in.TimeColumn != "" && c.goesByWriteTime(stream) {
			c.places.Computation(id).At("input_stream_ids", stream).Warnf(
				"it takes the times of %q from the column %q, but that stream's watermark goes by when rows were written, so a row that is "+
					"written with a delay is late; name the column for the source too, with flow.EventTime or flow.EventTimeMillis", stream, in.TimeColumn)
		}
	}
}

// goesByWriteTime reports whether a stream has the rows of a source for which neither code nor config names an event time.
func (c *checker) goesByWriteTime(stream string) bool {
	for id, name := range c.report.Readers {
		if name == stream && c.config.Computations[id] != nil && c.config.Computations[id].Watermarks.Assigner.Column == "" {
			return !slices.ContainsFunc(c.catalog.Sources, func(s driver.Source) bool { return s.Name == name && s.TimeColumn != "" })
		}
	}
	return false
}
