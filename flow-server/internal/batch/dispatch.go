package batch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/deadletter"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// step is a call of an input's handler, or with a cause, of its OnFailure or its dead letters.
type step struct {
	input int32
	cause error
}

// draftMark is how long a lane's draft was when a call began.
type draftMark struct{ bytes, items int }

// dispatch gives the input first to its handler, and perhaps those after it, up to end. It returns the
// next one to dispatch. A per-key or whole-batch call happens at its first message.
func (l *lane) dispatch(first, end int32) (next int32, err error) {
	switch {
	case l.plan.Grouped && l.batch.calls.follows[first]:
		return first + 1, nil
	case l.plan.Grouped && l.batch.calls.next[first] != 0:
		return first + 1, l.runTogether(first)
	case l.plan.Grouped, l.plan.Undoes:
		end = first + 1
	}
	last, err := l.call(step{input: first}, end, nil)
	l.handled += int(last - first)
	if err := l.endStep(step{input: last}, err); err != nil {
		return 0, err
	}
	l.handled++
	return last + 1, nil
}

// runStep makes a call with one input.
func (l *lane) runStep(s step) error {
	_, err := l.call(s, s.input+1, nil)
	return l.endStep(s, err)
}

// endStep takes the outcome of a call with one input. If that has failed, it goes on to OnFailure where it may.
func (l *lane) endStep(s step, err error) error {
	switch {
	case err == nil && l.plan.Undoes:
		return l.record(s)
	case err == nil:
		return nil
	case s.cause == nil && l.mayRecover(s.input, err):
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
		l.setAside++
		return l.runStep(step{failed.input, err})
	}
	if failed.cause != nil && !errors.Is(err, failed.cause) {
		err = fmt.Errorf("%w; then %s failed: %w", failed.cause, recoveryOf(l.batch.origins[failed.input].Input), err)
	}
	return fmt.Errorf("%s: %w", l.batch.describe(failed.input), err)
}

func recoveryOf(in *plan.Input) string {
	if in.OnFailure != nil {
		return "OnFailure"
	}
	return "its dead letter"
}

func (l *lane) mayRecover(input int32, err error) bool {
	in := l.batch.origins[input].Input
	_, blamesState := errors.AsType[*flow.StateError](err)
	if in == nil || GivenUp(l.scope.ctx) || isAuditError(err) || blamesState {
		return false
	}
	return in.OnFailure != nil || in.DeadLetters != nil && deadletter.BlamesMessage(err)
}

// runTogether makes the per-key or whole-batch call that starts at an input.
func (l *lane) runTogether(first int32) error {
	b := l.batch
	l.together = slices.AppendSeq(l.together[:0], b.calls.from(first))
	// Journals hold only calls with one input, so this call lies between two checkpoints.
	if err := l.settleKeysOf(l.together); err != nil {
		return err
	}
	l.undecodable = none
	_, err := l.call(step{input: first}, first+1, l.together)
	if err == nil && l.plan.Undoes {
		err = l.save(l.touched)
	}
	switch {
	case err == nil:
		l.endTouches()
		l.handled += len(l.together)
		return nil
	case l.mayRecover(first, err):
		return l.runApart(l.together)
	case l.undecodable != none:
		return fmt.Errorf("%s: %w", b.describe(l.undecodable), err)
	}
	return fmt.Errorf("the call for %d messages, the first being %s: %w", len(l.together), b.describe(first), err)
}

// runApart undoes a call of several messages, and repeats it with one at a time. The worker could as
// well have sent them so, and that finds those at fault.
func (l *lane) runApart(inputs []int32) error {
	if err := l.undo(inputs[0]); err != nil {
		return err
	}
	for _, input := range inputs {
		if err := l.runStep(step{input: input}); err != nil {
			return err
		}
		l.handled++
	}
	return nil
}

// call runs a handler with the step's input, or with several messages. It then goes on with the next
// inputs before end, as long as they are of the same stream and the draft is small, so that they share
// the set-up of the loop. It returns the last input that it took, and drops its outputs if that failed.
func (l *lane) call(s step, end int32, messages []int32) (last int32, err error) {
	origins := l.batch.origins[:end]
	from := origins[s.input]
	onMessage, value := l.messageHandler(from, s)
	var call *driver.Call // nil between calls
	var start draftMark
	defer func() {
		if call != nil {
			l.endCall(call)
			err = l.reject(start, cmp.Or(host.PanicError(recover()), err))
		}
	}()

	for last = s.input; !l.isCancelled(); last++ {
		start = draftMark{len(l.draft.Bytes), len(l.draft.Items)}
		call = l.newCall(l.scope, last)
		if onMessage == nil {
			err = l.callOther(from, step{last, s.cause}, call, messages)
		} else if err = l.decode(from, last, value); err == nil {
			err = onMessage(call, value)
		}
		if err == nil && (l.needsReview || l.runner.notesCalls) {
			err = l.review(last, start, max(len(messages), 1))
		}
		if err != nil {
			return last, err
		}
		l.endCall(call)
		call = nil
		if last+1 == end || origins[last+1] != from || len(l.draft.Bytes) > draftSize {
			return last, nil
		}
	}
	return last, l.scope.ctx.Err()
}

// messageHandler returns OnMessage and a value to decode into, unless the step is for another handler.
func (l *lane) messageHandler(from *plan.Origin, s step) (func(*driver.Call, raw.Pointer) error, raw.Pointer) {
	in := from.Input
	if s.cause != nil || in == nil || in.OnMessage == nil {
		return nil, raw.Pointer{}
	}
	return in.OnMessage, slotFor(&l.inputSlots[in.Index], in.Type)
}

func (l *lane) isCancelled() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// callOther calls any handler but OnMessage.
func (l *lane) callOther(from *plan.Origin, s step, call *driver.Call, messages []int32) error {
	request := l.batch.request
	switch {
	case s.cause != nil:
		return l.callRecovery(from.Input, call, s.cause)
	case from.Timer != nil:
		return from.Timer.OnFire(call, timeOf(request.Number(request.Inputs[s.input].Trigger)))
	case from.Visitor != nil:
		return from.Visitor.OnVisit(call)
	}
	l.messages = append(l.messages[:0], messages...)
	if messages == nil {
		l.messages = append(l.messages, s.input)
	}
	if from.Input.OnBatch != nil {
		return from.Input.OnBatch(l.scope.ctx, (*messageList)(l))
	}
	call.Begin(l.scopeOf(l.messages), s.input)
	return from.Input.OnKey(call, (*messageList)(l))
}

// review checks what a handler that has succeeded left behind. The call had that many inputs.
func (l *lane) review(first int32, start draftMark, inputs int) error {
	if l.needsReview {
		if err := l.reviewOutputs(start, inputs); err != nil {
			return err
		}
	}
	if l.runner.audits {
		if err := l.auditCall(); err != nil {
			return err
		}
	}
	if !l.plan.Undoes {
		l.endTouches()
	}
	if l.runner.holdsOutputs() {
		l.draft.Seal()
		l.batch.outcomes[first] = outcome{l, start.items, len(l.draft.Items)}
	}
	return nil
}

func (l *lane) reviewOutputs(start draftMark, inputs int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return l.fault
	}
	l.needsReview, l.mergedParents = false, 0
	if l.plan.Swift {
		if err := l.settleIDs(start); err != nil {
			return err
		}
	}
	return l.boundParents(l.draft.Items[start.items:], inputs)
}

// reject drops what a call that has failed left in the lane. A handle's fault comes first in the
// error: after it, the handler went on with a zero value or without its output.
func (l *lane) reject(start draftMark, err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil && !errors.Is(err, l.fault) {
		err = fmt.Errorf("%w; then the handler failed: %w", l.fault, err)
	}
	l.draft.Bytes, l.draft.Items = l.draft.Bytes[:start.bytes], l.draft.Items[:start.items]
	l.draft.DropGaps()
	l.fault, l.needsReview, l.mergedParents = nil, false, 0
	clear(l.inputSlots) // one may hold half a message
	return err
}

func (l *lane) decode(from *plan.Origin, i int32, value raw.Pointer) error {
	request := l.batch.request
	row := request.Row(&request.Inputs[i], &l.row)
	if from.Time != nil || from.ReadersTime != nil {
		if column := l.batch.missingTime(from, i, row); column != nil {
			return &flow.DecodeError{Stream: from.Name, Err: badEventTime(column, row)}
		}
	}
	if from.Decoder == nil {
		*raw.As[driver.Row](value) = driver.Row{Schema: from.Schema, Data: l.arena.String(from.DeclaredRow(row, &l.declaredRow))}
		return nil
	}
	if err := from.Decoder.Decode(row, value, &l.arena); err != nil {
		return &flow.DecodeError{Stream: from.Name, Err: err}
	}
	return nil
}

// messageList is a lane as the driver.Messages of its running call.
type messageList lane

func (m *messageList) Len() int { return len(m.messages) }

func (m *messageList) Decode(n int, value raw.Pointer) (*driver.Call, error) {
	l, i := (*lane)(m), m.messages[n]
	if err := l.decode(l.batch.origins[i], i, value); err != nil {
		l.undecodable = i
		return nil, err
	}
	return l.newExtraCall(l.scope, i), nil
}
