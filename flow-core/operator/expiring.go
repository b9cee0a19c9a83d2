package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Expiring is a [flow.State] whose value goes some time after its last write. It goes by event time:
// a call's time is that of its row, or the watermark if that is later. It sets no timers.
type Expiring[T any] struct {
	common
	ttl   int64
	state store[expiringState[T]]
}

// expiringState has the time of the write and not of the expiry, so that the ttl can change.
type expiringState[T any] struct {
	header
	Written int64 `yson:"at"`
	Value   T     `yson:"value"`
}

// NewExpiring declares a state whose value is gone once ttl has passed since the latest Set or Mutate.
// T is stored as YSON. The ttl may change between releases, and then applies to what is stored too.
func NewExpiring[T any](job *flow.Job, name string, ttl time.Duration) *Expiring[T] {
	e := &Expiring[T]{common: declare(job, "expiring state", name), ttl: int64(ttl)}
	e.checkDuration("ttl", ttl)
	e.state = newStore[expiringState[T]](&e.common)
	e.sweep(e, ttl)
	return e
}

// Get returns the key's value, and whether it has one. It does not prolong the value's life. The
// value's maps, slices and pointers are for reading.
func (e *Expiring[T]) Get(ctx *flow.Context) (T, bool) {
	stored, alive := e.read(ctx, e.now(ctx))
	return stored.Value, alive
}

// Mutate returns the key's value for changing in place, a zero value if it had none or that has expired.
func (e *Expiring[T]) Mutate(ctx *flow.Context) *T { return &e.renew(ctx).Value }

// Set replaces the key's value with a deep copy.
func (e *Expiring[T]) Set(ctx *flow.Context, value T) {
	e.state.Set(ctx, expiringState[T]{header{version}, e.renew(ctx).Written, value})
}

// Clear removes the key's value.
func (e *Expiring[T]) Clear(ctx *flow.Context) { e.state.Clear(ctx) }

func (e *Expiring[T]) read(ctx *flow.Context, now int64) (stored *expiringState[T], alive bool) {
	stored, ok := e.state.read(ctx)
	if !ok || now >= stored.Written+e.ttl {
		return e.state.zero, false
	}
	return stored, true
}

// renew notes a write. One that comes out of order does not shorten the value's life.
func (e *Expiring[T]) renew(ctx *flow.Context) *expiringState[T] {
	now := e.now(ctx)
	if _, alive := e.read(ctx, now); !alive {
		e.state.Clear(ctx)
	}
	stored := e.state.Mutate(ctx)
	stored.Version, stored.Written = version, max(stored.Written, now)
	return stored
}

func (e *Expiring[T]) tidy(ctx *flow.Context, watermark int64) int64 {
	if stored, ok := e.state.read(ctx); ok && watermark >= stored.Written+e.ttl {
		e.state.Clear(ctx)
	}
	return never
}

// now returns the time by which things expire.
func (c *common) now(ctx *flow.Context) int64 {
	at, _ := c.eventTime(ctx)
	return max(at, watermarkOf(ctx))
}
