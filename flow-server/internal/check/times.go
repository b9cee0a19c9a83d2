package check

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkTimeColumns warns of an input of a job with operators whose time column is named in only one of
// the two places that need it. A local run may well pass without either.
func (c *checker) checkTimeColumns(id string) {
	planned := c.plans[id]
	if !planned.Declared.ExactTimes {
		return
	}
	for stream, in := range order.ByKey(planned.InputOf) {
		at := c.places.Computation(id).At("input_stream_ids", stream)
		if in.TimeColumn != "" && c.goesByWriteTime(stream) {
			at.Warnf("it takes the times of %q from the column %q, but that stream's watermark goes by when rows were written, so a row that is "+
				"written with a delay is late; name the column for the source too, with flow.EventTime or flow.EventTimeMillis", stream, in.TimeColumn)
		}
		if in.TimeColumn != "" || in.RefusesUpdates { // A reader of whole results takes only their windows from their times.
			continue
		}
		if column := c.finerTimeOf(stream); column != "" {
			at.Warnf("it gets the times of %q in whole seconds, though the column %q has finer ones, so sessions, joins and the order of rows "+
				"go by those; name the column on the input, with TimeBy or TimeByMillis", stream, column)
		}
	}
}

func (c *checker) sourceNamed(name string) (source driver.Source, found bool) {
	i := slices.IndexFunc(c.catalog.Sources, func(s driver.Source) bool { return s.Name == name })
	if i < 0 {
		return source, false
	}
	return c.catalog.Sources[i], true
}

// goesByWriteTime reports whether a stream has the rows of a source for which neither code nor config names an event time.
func (c *checker) goesByWriteTime(stream string) bool {
	source, _ := c.sourceNamed(stream)
	for id, name := range c.report.Readers {
		if reader := c.config.Computations[id]; name == stream && reader != nil {
			return source.TimeColumn == "" && reader.Watermarks.Assigner.Column == ""
		}
	}
	return false
}

// finerTimeOf returns the column in which a stream between two computations still has a source's times, if those
// have fractions of a second. Behind a timer such a column may mean something else, such as the end of a window.
func (c *checker) finerTimeOf(stream string) string {
	rows, upstream := c.report.Stream(c.config, stream), c.upstreamOf(stream)
	hasTimers := func(id string) bool { return len(c.config.Computations[id].Timers) > 0 }
	if _, isSource := c.sourceNamed(stream); isSource || rows == nil || slices.ContainsFunc(upstream, hasTimers) {
		return ""
	}
	for _, source := range c.catalog.Sources {
		if column, err := plan.TimeColumnOf(source, rows); err == nil && column.Format != spec.Seconds {
			return column.Name
		}
	}
	return ""
}
