package spec

import (
	"slices"
)

// checkTimers checks what swift timers and the paged timer store demand.
func checkTimers(p *place, c *Computation) {
	if c.pagedTimers && len(c.Timers) > 0 && c.Watermarks.Percentile != precisePercentile {
		p.at("timer_store_backend").errorf("the paged timer store needs a watermark_percentile of 100, not %v", c.Watermarks.Percentile)
	}
	type clock struct {
		time   TimeType
		stream string
	}
	clocksOf := func(t Timer) (clocks []clock) {
		if t.TimeType == CurrentTime {
			return []clock{{time: CurrentTime}}
		}
		for _, stream := range sortedKeys(t.Watched) {
			clocks = append(clocks, clock{t.TimeType, stream})
		}
		return clocks
	}
	users := map[clock][]string{}
	for entry, t := range each(p.at("timer_streams"), "timer stream", c.Timers) {
		for _, k := range clocksOf(t) {
			users[k] = append(users[k], entry.key)
		}
	}
	for entry, t := range each(p.at("timer_streams"), "timer stream", c.Timers) {
		if !t.Swift {
			continue
		}
		swift := entry.at("swift")
		if t.Deduplicate {
			swift.errorf("a swift timer stream needs deduplicate_equal_timestamps = %%false")
		}
		if c.pagedTimers {
			swift.errorf("a swift timer stream cannot use the paged timer store")
		}
		for _, k := range clocksOf(t) {
			if i := slices.IndexFunc(users[k], func(name string) bool { return name != entry.key }); i >= 0 {
				swift.errorf("a swift timer stream needs a clock of its own, but timer stream %q follows the same %s", users[k][i], k.time)
			}
		}
	}
}
