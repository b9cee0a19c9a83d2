package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// draftMark is how long a lane's draft was when a call began.
type draftMark struct{ bytes, items int }

func (l *lane) mark() draftMark { return draftMark{len(l.draft.Bytes), len(l.draft.Items)} }

func (l *lane) cancelled() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// dispatchRun is dispatch for the usual case, in a loop: messages of one stream from the i-th on, for
// OnMessage, in a job that undoes nothing. It returns the input that it stopped at.
func (l *lane) dispatchRun(i int32) (next int32, err error) {
	b, from := l.batch, l.batch.origin(i)
	request, origins, handler := b.request, b.originOf, from.input.onMessage
	value := slotFor(&l.inputSlots[from.input.index], from.input.typ)
	var call *driver.Call
	defer func() {
		if l.handled += int(next - i); call != nil {
			l.endCall(call)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", b.describe(next), l.withFault(err))
		}
	}()
	defer host.Recover(&err)
	for next = i; int(next) < len(origins) && origins[next] == origins[i] && len(l.draft.Bytes) <= draftSize; next++ {
		if l.cancelled() {
			return next, l.scope.ctx.Err()
		}
		if err := from.decoder.Decode(request.Row(&request.Inputs[next], &l.row), value, &l.arena); err != nil {
			return next, err
		}
		start := l.mark()
		call = l.newCall(l.scope, next)
		if err = handler(call, value); err == nil && (l.fault != nil || l.riskyIDs) {
			err = l.accept(start)
		}
		if err != nil {
			return next, err
		}
		l.endCall(call)
	}
	return next, nil
}

// dispatch gives an input to its handler. A per-key or whole-batch call happens at its first message.
func (l *lane) dispatch(i int32) error {
	b := l.batch
	switch {
	case b.job.grouped && b.calls.follows[i]:
		return nil
	case b.job.grouped && b.calls.next[i] != 0:
		return l.runTogether(i)
	}
	return l.runAlone(i)
}

func (l *lane) runAlone(i int32) error {
	err := l.runStep(step{input: i})
	if err == nil {
		l.handled++
	}
	return err
}

// runStep makes a call with one input. If that fails, it goes on to OnFailure where it may.
func (l *lane) runStep(s step) error {
	if l.cancelled() {
		return l.scope.ctx.Err()
	}
	l.members = append(l.members[:0], s.input)
	err := l.attempt(s)
	if err == nil {
		l.endTouches()
		if l.job.undoes {
			return l.record(s)
		}
		return nil
	}
	if s.cause == nil && l.mayRecover(s.input, err) {
		if err := l.undo(s.input); err != nil {
			return err
		}
	}
	return l.recoverFrom(s, err)
}

// recoverFrom gives the input of a step that has failed, and has been undone, to OnFailure.
// If it cannot, it returns the error that fails the batch.
func (l *lane) recoverFrom(failed step, err error) error {
	if failed.cause == nil && l.mayRecover(failed.input, err) {
		l.failed++
		return l.runStep(step{failed.input, err})
	}
	if failed.cause != nil && !errors.Is(err, failed.cause) {
		err = fmt.Errorf("%w; then OnFailure failed: %w", failed.cause, err)
	}
	return fmt.Errorf("%s: %w", l.batch.describe(failed.input), err)
}

func (l *lane) mayRecover(input int32, err error) bool {
	in := l.batch.origin(input).input
	return in != nil && in.onFailure != nil && !givenUp(l.scope.ctx) && !isAuditError(err)
}

// runTogether makes the per-key or whole-batch call that starts at an input.
func (l *lane) runTogether(first int32) error {
	b := l.batch
	// Journals hold only calls with one input, so this call lies between two checkpoints.
	if l.job.undoes {
		for member := range b.calls.from(first) {
			if err := l.settle(b.keyOf[member]); err != nil {
				return err
			}
		}
	}
	if l.cancelled() {
		return l.scope.ctx.Err()
	}
	l.members = slices.AppendSeq(l.members[:0], b.calls.from(first))
	err := l.attempt(step{input: first})
	if err == nil && l.job.undoes {
		err = l.save(l.touched)
	}
	switch {
	case err == nil:
		l.endTouches()
		l.handled += len(l.members)
		return nil
	case l.mayRecover(first, err):
		return l.runApart(first)
	case l.undecodable != none:
		return fmt.Errorf("%s: %w", b.describe(l.undecodable), err)
	}
	return fmt.Errorf("the call for %d messages, the first being %s: %w", len(l.members), b.describe(first), err)
}

// runApart undoes a call of several messages, and repeats it with one at a time. The worker could as
// well have sent them so, and that finds those at fault.
func (l *lane) runApart(first int32) error {
	if err := l.undo(first); err != nil {
		return err
	}
	for member := range l.batch.calls.from(first) {
		if err := l.runAlone(member); err != nil {
			return err
		}
	}
	return nil
}

// attempt makes a call with the lane's members. It keeps the outputs only if the call succeeds.
func (l *lane) attempt(s step) error {
	start := l.mark()
	err := l.call(s, start)
	if err != nil {
		err = l.withFault(err)
		l.discard(start)
	}
	if l.batch.holdsOutputs {
		l.draft.Seal()
		l.batch.outcomes[s.input] = outcome{l, start.items, len(l.draft.Items)}
	}
	return err
}

// discard drops what the call that has just failed left in the lane.
func (l *lane) discard(start draftMark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draft.Bytes, l.draft.Items = l.draft.Bytes[:start.bytes], l.draft.Items[:start.items]
	l.fault, l.riskyIDs, l.hasFamilies = nil, false, false
	clear(l.inputSlots) // one may hold half a message
}

// withFault puts a handle's fault first: after it, the handler went on with a zero value or without its output.
func (l *lane) withFault(err error) error {
	if l.fault != nil && !errors.Is(err, l.fault) {
		return fmt.Errorf("%w; then the handler failed: %w", l.fault, err)
	}
	return err
}

func (l *lane) call(s step, start draftMark) (err error) {
	from, i := l.batch.origin(s.input), s.input
	in, sc := from.input, l.scope
	if s.cause == nil && in != nil && in.onKey != nil {
		sc = l.scopeOf(l.members)
	}
	l.undecodable, l.mergedParents = none, 0
	call := l.newCall(sc, i)
	defer l.endCall(call)
	defer host.Recover(&err)

	switch {
	case s.cause != nil:
		err = in.onFailure(call, l.job.host.HideSecrets(s.cause))
	case in == nil && from.timer != nil:
		request := l.batch.request
		err = from.timer.onFire(call, timeOf(request.Number(request.Inputs[i].Trigger)))
	case in == nil:
		err = l.job.onVisit(call)
	case in.onMessage != nil:
		value := slotFor(&l.inputSlots[in.index], in.typ)
		if err = l.decode(from, i, value); err == nil {
			err = in.onMessage(call, value)
		}
	case in.onKey != nil:
		err = in.onKey(call, (*members)(l))
	default:
		err = in.onBatch(sc.ctx, (*members)(l))
	}
	if err != nil {
		return err
	}
	return l.accept(start)
}

// accept checks what a handler that has succeeded left behind.
func (l *lane) accept(start draftMark) (err error) {
	if l.fault != nil {
		return l.fault
	}
	if l.riskyIDs {
		err = l.settleIDs(start)
	}
	if err == nil && l.hasFamilies {
		err = l.boundParents(start)
	}
	if err == nil && l.job.audits {
		err = l.auditCall()
	}
	return err
}

func (l *lane) decode(from *origin, i int32, value raw.Pointer) error {
	request := l.batch.request
	row := request.Row(&request.Inputs[i], &l.row)
	if from.decoder == nil {
		*raw.As[driver.Row](value) = driver.Row{Schema: from.schema, Data: l.arena.String(row)}
		return nil
	}
	return from.decoder.Decode(row, value, &l.arena)
}

// members is a lane as the driver.Messages of its running call.
type members lane

func (m *members) Len() int { return len(m.members) }

func (m *members) Decode(n int, value raw.Pointer) (*driver.Call, error) {
	l, i := (*lane)(m), m.members[n]
	if err := l.decode(l.batch.origin(i), i, value); err != nil {
		l.undecodable = i
		return nil, err
	}
	return l.newExtraCall(l.scope, i), nil
}
