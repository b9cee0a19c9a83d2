package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Dedupe tells the first row of each key from its repeats, so key the job by the rows' id. It goes
// by event time as [Expiring] does, sets no timers, and delays nothing.
type Dedupe struct {
	common
	within int64
	state  store[dedupeState]
}

type dedupeState struct {
	header
	First int64 `yson:"at"`
}

// NewDedupe declares a memory of each key that lasts that long from its first row. Repeats do not prolong it.
func NewDedupe(job *flow.Job, name string, within time.Duration) *Dedupe {
	d := &Dedupe{common: declare(job, "dedupe", name), within: int64(within)}
	d.checkDuration("duration", within)
	d.state = newStore[dedupeState](&d.common)
	d.sweep(d, within)
	return d
}

// First reports whether the key is new or has been forgotten, and then remembers it. No row is too late
// for it, but a repeat that comes after the watermark has passed the memory's end counts as a first.
func (d *Dedupe) First(ctx *flow.Context) bool {
	now := d.now(ctx)
	if seen, ok := d.state.read(ctx); ok && now < seen.First+d.within {
		return false
	}
	*d.state.Mutate(ctx) = dedupeState{header{version}, now}
	return true
}

func (d *Dedupe) tidy(ctx *flow.Context, watermark int64) int64 {
	if seen, ok := d.state.read(ctx); ok && watermark >= seen.First+d.within {
		d.state.Clear(ctx)
	}
	return never
}
