package rules

import (
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checkTime checks a computation's watermarks and timers.
func checkTime(p *place.Place, c *spec.Computation) {
	bound, lag := p.At("watermark_strategy", "watermark_generator", "out_of_orderness_bound"), c.Watermarks.OutOfOrderness
	if lag > 0 && lag < time.Second && bound.Node.Kind == yson.KindInt {
		bound.Warnf(`out_of_orderness_bound is %v, since a bare number counts milliseconds; for seconds write "%ds"`, lag, bound.Node.Int)
	}
	if c.PagedTimers && len(c.Timers) > 0 && c.Watermarks.Percentile != spec.PrecisePercentile {
		p.At("timer_store_backend").Errorf("the paged timer store needs a watermark_percentile of 100, not %v", c.Watermarks.Percentile)
	}
	timers := place.Each(p.At("timer_streams"), "timer stream", c.Timers)
	followers := map[clock][]string{}
	for entry, t := range timers {
		for _, k := range clocksOf(t) {
			followers[k] = append(followers[k], entry.Key)
		}
	}
	for entry, t := range timers {
		if t.Swift {
			checkSwiftTimer(entry, t, c.PagedTimers, followers)
		}
	}
}

// clock is what makes a timer due: one of the watermarks of a stream, or the current time.
type clock struct {
	time   spec.TimeType
	stream string
}

func clocksOf(t spec.Timer) (clocks []clock) {
	if t.TimeType == spec.CurrentTime {
		return []clock{{time: spec.CurrentTime}}
	}
	for _, stream := range order.Keys(t.Watched) {
		clocks = append(clocks, clock{t.TimeType, stream})
	}
	return clocks
}

func checkSwiftTimer(p *place.Place, t spec.Timer, paged bool, followers map[clock][]string) {
	swift := p.At("swift")
	if t.Deduplicate {
		swift.Errorf("a swift timer stream needs deduplicate_equal_timestamps = %%false")
	}
	if paged {
		swift.Errorf("a swift timer stream cannot use the paged timer store")
	}
	for _, k := range clocksOf(t) {
		if i := slices.IndexFunc(followers[k], func(name string) bool { return name != p.Key }); i >= 0 {
			swift.Errorf("a swift timer stream needs a clock of its own, but timer stream %q follows the same %s", followers[k][i], k.time)
		}
	}
}

// checkAssigner checks the column that event times are read from.
func (c *checker) checkAssigner(p *place.Place, computation *spec.Computation) {
	assigner := computation.Watermarks.Assigner
	block := p.At("watermark_strategy", "event_timestamp_assigner")
	at := block.At("column")
	for _, output := range computation.Outputs {
		schema := c.streamSchema(output)
		if schema == nil || assigner.Column == "" {
			continue
		}
		column, found := c.index(schema).ByName[assigner.Column]
		if !found {
			at.Errorf("the event time column %q is not in output stream %q%s", assigner.Column, output, c.index(schema).Hint(assigner.Column))
		} else if !block.At("format").Unreadable() && !fitsFormat(assigner.Format, column.Type) {
			at.Errorf("the event time column %q is %v in stream %q, which does not fit the format %s",
				assigner.Column, column.Type, output, assigner.Format)
		}
	}
}

func fitsFormat(f spec.TimestampFormat, t table.Type) bool {
	if f == spec.ISO8601 {
		return t.ValueType() == table.ValueString
	}
	// Timestamps count microseconds, which neither numeric format reads.
	kind := t.Base().Kind
	return (t.ValueType() == table.ValueUint64 || t.ValueType() == table.ValueInt64) && kind != table.Timestamp && kind != table.Timestamp64
}
