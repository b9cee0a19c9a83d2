package batch

import (
	"context"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// Calls, scopes and numbers are allocated this many at a time. None is reused, so the use of a stale
// context can be detected.
const (
	callSlab   = 127 // with the allocator's header they fill 3 KB
	scopeSlab  = 16
	timedSlab  = 34 // 3 KB too
	numberSlab = 256
)

// lane runs handlers one after another, and holds the scratch space of the running one.
type lane struct {
	runner *Runner
	plan   *plan.Plan
	batch  *batch
	scope  *scope // of the calls with one input
	done   <-chan struct{}
	// The inputs before this index may be parents of any output or timer, without a check.
	unrestricted int32
	// holdsWatermark says that the running call is for a message of a source that has failed.
	holdsWatermark bool

	inputSlots        []raw.Pointer // for each of the job's inputs, a value to decode into
	row               []byte        // a large row, copied out of the request
	together          []int32       // the inputs that runTogether has
	messages          []int32       // the inputs of the running OnKey or OnBatch call
	undecodable       int32         // the one of those that did not decode
	handled, setAside int
	auditCredit       int           // in bytes
	unsaved           []cellAddress // what unsavedCells returned last
	encoded           []byte        // the checkpoints being made
	encodedEnds       []int
	pooling           wire.HighWater

	// mu guards the rest while a handler runs.
	mu    sync.Mutex
	draft wire.Draft
	arena raw.Arena
	// fault is the first error that a handle met in the running call.
	fault error
	// needsReview says that the running call has a fault, or outputs with own ids or several parents.
	needsReview   bool
	mergedParents int            // in all the contexts that the running call has merged
	touched       []cellAddress  // the watched cells that it has in hand
	extraCalls    []*driver.Call // the contexts that end with it
	outlets       []outlet       // for each of the job's outputs
	spareCalls    []driver.Call
	spareScopes   []mergedScope
	spareTimed    []timedScope
	spareNumbers  []int32
	rowCells      []table.Value
	declaredRow   []byte // a message without its added columns
}

func (l *lane) open(ctx context.Context, b *batch) {
	l.runner, l.plan, l.batch = b.runner, b.plan, b
	l.scope = &scope{ctx: &batchContext{Context: ctx, runner: b.runner, slots: b.slots}, lane: l, plain: true, parentage: oneParent}
	l.done, l.auditCredit, l.unrestricted = ctx.Done(), auditBudget, 0
	if !b.streams.Restricted {
		l.unrestricted = int32(b.request.Messages)
	}
	l.inputSlots = resize(l.inputSlots, len(b.plan.Declared.Inputs))
	l.outlets = resize(l.outlets, len(b.plan.Declared.Outputs))
}

// close adds the lane's counts to its batch, and cuts off whatever contexts user code has kept.
func (l *lane) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batch.handled += l.handled
	l.batch.setAside += l.setAside
	l.scope.ctx.ended.Store(true)
	l.scope.lane = nil
	clear(l.inputSlots)
	clear(l.outlets)
	l.draft.Reset()
	l.row, l.touched, l.unsaved = l.row[:0], forget(l.touched), forget(l.unsaved)
	l.runner, l.plan, l.batch, l.scope, l.done = nil, nil, nil, nil, nil
	l.spareCalls, l.spareScopes, l.spareTimed = nil, nil, nil
	l.handled, l.setAside = 0, 0
}

// newCall returns a live context for an input.
func (l *lane) newCall(sc *scope, input int32) *driver.Call {
	if len(l.spareCalls) == 0 {
		l.spareCalls = make([]driver.Call, min(callSlab, len(l.batch.origins)))
	}
	call := &l.spareCalls[0]
	l.spareCalls = l.spareCalls[1:]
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
	call.End()
	for i, extra := range l.extraCalls {
		extra.End()
		l.extraCalls[i] = nil
	}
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
		l.fault, l.needsReview = err, true
	}
}

// enter starts each use of one of the job's handles.
func (r *Runner) enter(call *driver.Call) (*scope, *lane) {
	if call.Live() {
		if sc := call.Scope().(*scope); sc.lane.runner == r {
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
