package job

import (
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// cancelCheckEvery is how many plain messages share a look at the context.
const cancelCheckEvery = 4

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
		if next%cancelCheckEvery == 0 && l.cancelled() {
			return next, l.scope.ctx.Err()
		}
		if err := from.decoder.Decode(request.Row(&request.Inputs[next], &l.row), value, &l.arena); err != nil {
			return next, err
		}
		start := draftMark{len(l.draft.Bytes), len(l.draft.Items)}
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
	if l.cancelled() {
		return l.scope.ctx.Err()
	}
	b := l.batch
	from := b.origin(i)
	if from.input == nil || from.input.onMessage != nil {
		return l.handleAlone(from, i)
	}
	if b.calls.follows[i] {
		return nil
	}

	l.members = b.calls.appendFrom(l.members[:0], i)
	if len(l.members) == 1 {
		return l.handleAlone(from, i)
	}
	err := l.attempt(from, i, nil)
	if err == nil {
		l.handled += len(l.members)
		return nil
	}
	if !l.mayRecover(from) {
		if l.undecodable != none {
			return fmt.Errorf("%s: %w", b.describe(l.undecodable), err)
		}
		return fmt.Errorf("the call for %d messages, the first being %s: %w", len(l.members), b.describe(i), err)
	}
	// The worker could as well have sent these messages one by one. That finds those at fault.
	for _, member := range b.calls.appendFrom(nil, i) {
		if err := l.scope.ctx.Err(); err != nil {
			return err
		}
		l.members = append(l.members[:0], member)
		if err := l.handleAlone(b.origin(member), member); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) handleAlone(from *origin, i int32) error {
	err := l.attempt(from, i, nil)
	if err != nil && l.mayRecover(from) {
		err = l.setAside(from, i, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.batch.describe(i), err)
	}
	l.handled++
	return nil
}

// setAside gives a failed message to OnFailure. If that fails too, the error has both causes.
func (l *lane) setAside(from *origin, i int32, cause error) error {
	l.failed++
	err := l.attempt(from, i, cause)
	if err == nil || errors.Is(err, cause) {
		return err
	}
	return fmt.Errorf("%w; then OnFailure failed: %w", cause, err)
}

func (l *lane) mayRecover(from *origin) bool {
	return from.input != nil && from.input.onFailure != nil && !givenUp(l.scope.ctx)
}

// attempt calls the handler of an input, or with a cause its OnFailure. A call that fails is undone.
func (l *lane) attempt(from *origin, i int32, cause error) error {
	start := draftMark{len(l.draft.Bytes), len(l.draft.Items)}
	err := l.call(from, i, cause, start)
	if err == nil {
		return nil
	}
	if err = l.withFault(err); l.job.guarded {
		l.undo(start)
	}
	return err
}

// withFault puts a handle's fault first: after it, the handler went on with a zero value or without its output.
func (l *lane) withFault(err error) error {
	if l.fault != nil && !errors.Is(err, l.fault) {
		return fmt.Errorf("%w; then the handler failed: %w", l.fault, err)
	}
	return err
}

func (l *lane) call(from *origin, i int32, cause error, start draftMark) (err error) {
	in, sc := from.input, l.scope
	if cause == nil && in != nil && in.onKey != nil {
		sc = l.scopeOf(l.members)
	}
	call := l.newCall(sc, i)
	defer l.endCall(call)
	defer host.Recover(&err)

	switch {
	case cause != nil:
		err = in.onFailure(call, cause)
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
		l.undecodable = none
		err = in.onKey(call, (*members)(l))
	default:
		l.undecodable = none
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
	if err == nil && len(l.touched) > 0 {
		err = l.checkpoint()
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
