package job

import (
	"context"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// These say how many of each one allocation gives. No context is reused, so a stale one can be told.
const (
	callSlab   = 128
	scopeSlab  = 16
	numberSlab = 256
)

// lane runs handlers one after another, and holds the scratch space of the running one.
type lane struct {
	job   *Job
	batch *batch
	scope *scope
	done  <-chan struct{}
	// The inputs before this one may be the parents of anything.
	unrestricted int32

	slab            []driver.Call
	inputSlots      []raw.Pointer // for each of the job's inputs
	row             []byte        // scratch space of the request
	members         []int32       // the inputs of the running call
	undecodable     int32         // the member that did not decode
	handled, failed int
	auditCredit     int // in bytes
	unsaved         []cellAddress
	encoded         []byte // the checkpoints being made
	encodedEnds     []int
	pooling         wire.HighWater

	// mu guards what handles write, because a handler may call them from goroutines of its own.
	// No user code runs under it, so a handle never waits for itself.
	mu            sync.Mutex
	arena         raw.Arena
	fault         error // the first that a handle met in the running call
	scopes        []scope
	spareNumbers  []int32
	extraCalls    []*driver.Call // that end with the running one
	draft         wire.Draft
	riskyIDs      bool     // the running call's outputs might repeat an id
	hasFamilies   bool     // some of them have several parents
	mergedParents int      // in all the contexts that it has merged
	outlets       []outlet // for each of the job's outputs
	scratchCells  []table.Value
	touched       []cellAddress // the watched cells that the running call has in hand
}

func (l *lane) open(ctx context.Context, b *batch) {
	l.job, l.batch, l.done, l.auditCredit = b.job, b, ctx.Done(), auditBudget
	if l.unrestricted = 0; !b.streams.restricted {
		l.unrestricted = int32(b.request.Messages)
	}
	l.scope = &scope{ctx: &batchContext{Context: ctx, job: b.job}, lane: l}
	l.inputSlots, l.outlets = resize(l.inputSlots, len(b.job.inputs)), resize(l.outlets, len(b.job.outputs))
}

// close adds the lane's counts to its batch, and cuts off whatever contexts user code has kept.
func (l *lane) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batch.handled, l.batch.failed = l.batch.handled+l.handled, l.batch.failed+l.failed
	l.scope.ctx.ended.Store(true)
	l.scope.lane = nil
	clear(l.inputSlots)
	clear(l.outlets)
	l.draft.Reset()
	l.row = l.row[:0]
	l.job, l.batch, l.scope, l.done, l.slab, l.scopes = nil, nil, nil, nil, nil, nil
	l.handled, l.failed, l.fault, l.riskyIDs, l.hasFamilies = 0, 0, nil, false, false
	l.touched, l.unsaved = forget(l.touched), forget(l.unsaved)
}

// newCall returns a live context for an input.
func (l *lane) newCall(sc *scope, input int32) *driver.Call {
	if len(l.slab) == 0 {
		l.slab = make([]driver.Call, min(callSlab, len(l.batch.request.Inputs)))
	}
	call := &l.slab[0]
	l.slab = l.slab[1:]
	call.Begin(sc, input)
	return call
}

// newExtraCall is newCall for a context that lives as long as the running handler.
func (l *lane) newExtraCall(sc *scope, input int32) *driver.Call {
	call := l.newCall(sc, input)
	l.extraCalls = append(l.extraCalls, call)
	return call
}

func (l *lane) endCall(call *driver.Call) {
	if call.End(); len(l.extraCalls) > 0 {
		l.endExtraCalls()
	}
}

func (l *lane) endExtraCalls() {
	for _, call := range l.extraCalls {
		call.End()
	}
	clear(l.extraCalls)
	l.extraCalls = l.extraCalls[:0]
}

// numbers returns n zeros.
func (l *lane) numbers(n int) []int32 {
	if n > len(l.spareNumbers) {
		l.spareNumbers = make([]int32, max(n, numberSlab))
	}
	taken := l.spareNumbers[:n:n]
	l.spareNumbers = l.spareNumbers[n:]
	return taken
}

// slotFor returns a handle's scratch value, which lasts for the batch.
func slotFor(slot *raw.Pointer, t reflect.Type) raw.Pointer {
	if slot.IsNil() {
		*slot = raw.New(t)
	}
	return *slot
}

// lockFor takes the lock for a call, which may have ended while its goroutine waited.
func (l *lane) lockFor(call *driver.Call) {
	l.mu.Lock()
	if !call.Live() {
		l.mu.Unlock()
		panic(misuse(call))
	}
}

// fail makes the running handler fail when it returns.
func (l *lane) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failLocked(err)
}

func (l *lane) failLocked(err error) {
	if l.fault == nil {
		l.fault = err
	}
}

// enter starts each use of one of the job's handles.
func (j *Job) enter(call *driver.Call) (*scope, *lane) {
	if call.Live() {
		if sc := call.Scope().(*scope); sc.lane.job == j {
			return sc, sc.lane
		}
	}
	panic(misuse(call))
}

func misuse(call *driver.Call) string {
	if call.Live() {
		return "flow: a handle was used with the Context of another job; keep handles in the set-up function's own variables"
	}
	return "flow: a Context was used after its handler returned"
}
