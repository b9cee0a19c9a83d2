package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// scope answers a flow.Context. A lane has one for all calls with a single input, whose index the
// call holds. A call with several inputs, or with times of its own, has its own.
type scope struct {
	ctx   *batchContext
	lane  *lane
	own   *ownTimes // nil unless it comes from At
	plain bool      // it is the lane's own

	mixedKeys bool
	*parentage
}

// parentage is what is known of a call's several inputs. The scopes that At makes share it, and so stay small.
type parentage struct {
	parents []int32 // in request order

	// These need a pass over all parents, so each is computed once, under the lane's lock.
	earliest instant // the event time; zero until it is known
	latest   uint64  // the system time, likewise
	groups   []int32 // for each target, its family once that is known, else 0
	joined   []int32 // for each state, its cell plus two once that is known, else 0
}

// oneParent is the parentage of every call with a single input. It has no parents, and never changes.
var oneParent = new(parentage)

// mergedScope is a scope with the memory of its parentage.
type mergedScope struct {
	scope
	shared parentage
}

type ownTimes struct{ event, watermark time.Time }

// timedScope is a scope with the memory of its own times. Operators make one for each result.
type timedScope struct {
	scope
	times ownTimes
}

// batchContext lets a resource and the batch's slots be found from any context that derives from a handler's.
type batchContext struct {
	context.Context
	runner *Runner
	slots  *sync.Map
	ended  atomic.Bool
}

type batchContextKey struct{}

func (c *batchContext) Value(key any) any {
	switch key.(type) {
	case batchContextKey:
		return c
	case driver.SlotsKey:
		return c.slots
	case driver.FinalSlotsKey:
		if !c.runner.plan.FinalOutputs {
			return nil
		}
		return c.slots
	case driver.ComputationKey:
		return c.runner.plan.Computation
	}
	return c.Context.Value(key)
}

// scopeOf returns the scope of a call with these inputs, which are sorted and distinct.
func (l *lane) scopeOf(inputs []int32) *scope {
	if len(inputs) == 1 {
		return l.scope
	}
	sc, keyOf := l.newScope(), l.batch.keyOf
	sc.mixedKeys = slices.ContainsFunc(inputs, func(i int32) bool { return keyOf[i] != keyOf[inputs[0]] })
	sc.parents = l.numbers(len(inputs))
	copy(sc.parents, inputs)
	return sc
}

func (l *lane) newScope() *scope {
	if len(l.spareScopes) == 0 {
		l.spareScopes = make([]mergedScope, scopeSlab)
	}
	merged := &l.spareScopes[0]
	l.spareScopes = l.spareScopes[1:]
	merged.ctx, merged.lane, merged.parentage = l.scope.ctx, l, &merged.shared
	return &merged.scope
}

func (sc *scope) batch(call *driver.Call) *batch {
	if !call.Live() {
		panic(misuse(call))
	}
	return sc.lane.batch
}

func (sc *scope) input(call *driver.Call) *wire.Input {
	return &sc.batch(call).request.Inputs[call.Index()]
}

func (sc *scope) Context() context.Context { return sc.ctx }

func (sc *scope) Stream(call *driver.Call) string { return sc.batch(call).origins[call.Index()].Name }

func (sc *scope) MessageID(call *driver.Call) string {
	return string(sc.batch(call).request.Bytes(sc.input(call).ID))
}

func (sc *scope) EventTime(call *driver.Call) time.Time {
	b := sc.batch(call)
	switch {
	case sc.own != nil:
		return sc.own.event
	case sc.parents == nil:
		return b.eventTime(call.Index()).time()
	}
	earliest, _ := sc.parentTimes(b)
	return earliest.time()
}

func (sc *scope) HasManyTimes(*driver.Call) bool { return sc.parents != nil && sc.own == nil }

func (sc *scope) SystemTime(call *driver.Call) time.Time {
	b := sc.batch(call)
	if sc.parents == nil {
		return timeOf(b.request.Number(sc.input(call).SystemTime))
	}
	_, latest := sc.parentTimes(b)
	return timeOf(latest)
}

// parentTimes returns the earliest event time and the latest system time of several parents.
func (sc *scope) parentTimes(b *batch) (earliest instant, latest uint64) {
	sc.lane.mu.Lock()
	defer sc.lane.mu.Unlock()
	sc.findParentTimes(b)
	return sc.earliest, sc.latest
}

func (sc *scope) findParentTimes(b *batch) {
	if sc.earliest.seconds != 0 || sc.latest != 0 {
		return
	}
	sc.earliest = b.eventTime(b.earliest(sc.parents))
	for _, i := range sc.parents {
		sc.latest = max(sc.latest, b.request.Number(b.request.Inputs[i].SystemTime))
	}
}

func (sc *scope) Row(call *driver.Call) driver.Row {
	b := sc.batch(call)
	from := b.origins[call.Index()]
	if from.Schema == nil {
		return driver.Row{}
	}
	return driver.Row{Schema: from.Schema, Data: string(from.DeclaredRow(b.request.Row(sc.input(call), new([]byte)), new([]byte)))}
}

func (sc *scope) Watermark(call *driver.Call) time.Time {
	b := sc.batch(call)
	if sc.own != nil {
		return sc.own.watermark
	}
	return b.watermark
}

func (sc *scope) StreamWatermarks(call *driver.Call, stream string) (event, system time.Time) {
	b := sc.batch(call)
	if b.plan.InputOf[stream] == nil && b.plan.Timers[stream] == nil {
		known := slices.AppendSeq(slices.Sorted(maps.Keys(b.plan.InputOf)), maps.Keys(b.plan.Timers))
		sc.lane.fail(fmt.Errorf("%q has no watermark, as it is no input, source or timer stream%s", stream, plan.Choices(stream, known)))
	}
	for _, w := range b.request.Watermarks {
		if string(w.Stream) == stream {
			return timeOf(w.Event), timeOf(w.System)
		}
	}
	return timeOf(0), timeOf(0)
}

// inputWatermark is the minimum over the input and source streams. One that is missing counts as 0.
func (b *batch) inputWatermark() time.Time {
	lowest, found := uint64(endOfTime), 0
	for _, w := range b.request.Watermarks {
		if b.plan.InputOf[string(w.Stream)] != nil {
			lowest = min(lowest, w.Event)
			found++
		}
	}
	if found < len(b.plan.InputOf) {
		return timeOf(0)
	}
	return timeOf(lowest)
}

func (sc *scope) Epoch(call *driver.Call) driver.Epoch {
	request := sc.batch(call).request
	epoch := driver.Epoch{Number: request.Epoch}
	if request.Now != 0 {
		epoch.Time = timeOf(request.Now)
		return epoch
	}
	// No check can see this call, and code that ignores its ok would go on with the zero time.
	runner := sc.ctx.runner
	runner.warnOfNoClock.Do(func() {
		runner.plan.Host.Logger().Warn("Context.Now and Context.EpochNumber have no value, since Flow 0.3.0 and older send neither; " +
			"use Context.SystemTime, or in a local run name a later flow_version")
	})
	return epoch
}

func (sc *scope) At(call *driver.Call, eventTime, watermark time.Time) *driver.Call {
	_, l := sc.ctx.runner.enter(call)
	l.lockFor(call)
	defer l.mu.Unlock()
	if len(l.spareTimed) == 0 {
		l.spareTimed = make([]timedScope, timedSlab)
	}
	timed := &l.spareTimed[0]
	l.spareTimed = l.spareTimed[1:]
	timed.ctx, timed.lane = l.scope.ctx, l
	timed.parentage, timed.mixedKeys = sc.parentage, sc.mixedKeys
	timed.own = &timed.times
	timed.own.event, timed.own.watermark = eventTime, watermark
	return l.newExtraCall(&timed.scope, call.Index())
}

// inherit gives a message or a timer the scope's own event time, unless its options have one.
// The worker would not know a time that the job has read from a column, so that is passed on too. The lane is locked.
func (sc *scope) inherit(call *driver.Call, options *driver.Options) {
	switch b := sc.lane.batch; {
	case options.HasEventTime:
		return
	case sc.own != nil:
		options.EventTime = sc.own.event
	case !b.plan.OwnTimes:
		return
	case sc.parents == nil:
		options.EventTime = b.eventTime(call.Index()).time()
	default:
		sc.findParentTimes(b)
		options.EventTime = sc.earliest.time()
	}
	options.HasEventTime = true
}

func (sc *scope) Fail(call *driver.Call, err error) {
	_, l := sc.ctx.runner.enter(call)
	if err != nil {
		l.fail(err)
	}
}
