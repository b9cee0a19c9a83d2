package job

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// scope answers a flow.Context. A lane has one for all calls with a single input, whose index the
// call holds; a call with several inputs has its own.
type scope struct {
	ctx  *batchContext
	lane *lane

	parents   []int32 // in request order; nil for a single input
	mixedKeys bool
	groups    []int32 // for each target, its family once that is known, else 0

	// What takes a look at every parent is worked out once, under the lane's lock.
	earliest, latest uint64  // the event time and the system time; 0 until they are known
	joined           []int32 // for each state, its cell plus two once that is known, else 0
}

// batchContext lets a resource be found from any context that derives from a handler's.
type batchContext struct {
	context.Context
	job   *Job
	ended atomic.Bool
}

type batchContextKey struct{}

func (c *batchContext) Value(key any) any {
	if key == (batchContextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// scopeOf returns the scope of a call with these inputs, which are sorted and distinct.
func (l *lane) scopeOf(inputs []int32) *scope {
	if len(inputs) == 1 {
		return l.scope
	}
	keyOf := l.batch.keyOf
	mixed := slices.ContainsFunc(inputs, func(i int32) bool { return keyOf[i] != keyOf[inputs[0]] })
	if len(l.scopes) == 0 {
		l.scopes = make([]scope, scopeSlab)
	}
	sc := &l.scopes[0]
	l.scopes = l.scopes[1:]
	*sc = scope{ctx: l.scope.ctx, lane: l, parents: l.numbers(len(inputs)), mixedKeys: mixed}
	copy(sc.parents, inputs)
	return sc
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

func (sc *scope) Stream(call *driver.Call) string { return sc.batch(call).origin(call.Index()).name }

func (sc *scope) MessageID(call *driver.Call) string {
	return string(sc.batch(call).request.Bytes(sc.input(call).ID))
}

func (sc *scope) EventTime(call *driver.Call) time.Time {
	if sc.parents == nil {
		return timeOf(sc.batch(call).request.Number(sc.input(call).EventTime))
	}
	earliest, _ := sc.times(call)
	return timeOf(earliest)
}

func (sc *scope) SystemTime(call *driver.Call) time.Time {
	if sc.parents == nil {
		return timeOf(sc.batch(call).request.Number(sc.input(call).SystemTime))
	}
	_, latest := sc.times(call)
	return timeOf(latest)
}

// times returns the earliest event time and the latest system time of several parents.
func (sc *scope) times(call *driver.Call) (earliest, latest uint64) {
	b := sc.batch(call)
	sc.lane.mu.Lock()
	defer sc.lane.mu.Unlock()
	if sc.earliest == 0 && sc.latest == 0 {
		r := b.request
		sc.earliest = r.Number(r.Inputs[b.earliest(sc.parents)].EventTime)
		for _, i := range sc.parents {
			sc.latest = max(sc.latest, r.Number(r.Inputs[i].SystemTime))
		}
	}
	return sc.earliest, sc.latest
}

func (sc *scope) Row(call *driver.Call) driver.Row {
	b := sc.batch(call)
	schema := b.origin(call.Index()).schema
	if schema == nil {
		return driver.Row{}
	}
	return driver.Row{Schema: schema, Data: string(b.request.Row(sc.input(call), new([]byte)))}
}

func (sc *scope) Watermark(call *driver.Call) time.Time { return sc.batch(call).watermark }

func (sc *scope) StreamWatermarks(call *driver.Call, stream string) (event, system time.Time) {
	b := sc.batch(call)
	if b.job.inputOf[stream] == nil && b.job.timers[stream] == nil {
		known := append(b.job.inputStreams(), sortedKeys(b.job.timers)...)
		sc.lane.fail(fmt.Errorf("%q has no watermark, as it is no input, source or timer stream%s", stream, choices(stream, known)))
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
		if b.job.inputOf[string(w.Stream)] != nil {
			lowest, found = min(lowest, w.Event), found+1
		}
	}
	if found < len(b.job.inputOf) {
		return timeOf(0)
	}
	return timeOf(lowest)
}

func (sc *scope) Epoch(call *driver.Call) driver.Epoch {
	request := sc.batch(call).request
	epoch := driver.Epoch{Number: request.Epoch}
	if request.Now != 0 {
		epoch.Time = timeOf(request.Now)
	}
	return epoch
}

func (sc *scope) Merge(calls []*driver.Call) *driver.Call {
	l, widest := sc.lane, calls[0]
	for _, call := range calls {
		if !call.Live() {
			panic(misuse(call))
		}
		if call.Scope().(*scope).lane != l {
			panic("flow.Merge got the contexts of different handler calls")
		}
		if len(parentsOf(call)) > len(parentsOf(widest)) {
			widest = call
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return widest // the call is sure to fail, so it need take no more memory
	}
	var inputs []int32
	for _, call := range calls {
		inputs = appendMissing(inputs, call, widest)
	}
	if len(inputs) == 0 {
		return widest
	}
	inputs = append(append(inputs, widest.Index()), parentsOf(widest)...)
	slices.Sort(inputs)
	inputs = slices.Compact(inputs)
	l.mergedParents += len(inputs)
	if l.mergedParents > maxMergedParents+listedParents*len(l.members) {
		l.failLocked(errManyMerged)
		return widest
	}
	return l.newExtraCall(l.scopeOf(inputs), inputs[0])
}

// parentsOf is nil for a call with one input.
func parentsOf(call *driver.Call) []int32 { return call.Scope().(*scope).parents }

// appendMissing appends the inputs of a call that another lacks.
func appendMissing(dst []int32, call, other *driver.Call) []int32 {
	if call == other {
		return dst
	}
	inputs := parentsOf(call)
	if inputs == nil {
		inputs = []int32{call.Index()}
	}
	for _, input := range inputs {
		if _, found := slices.BinarySearch(parentsOf(other), input); !found && input != other.Index() {
			dst = append(dst, input)
		}
	}
	return dst
}
