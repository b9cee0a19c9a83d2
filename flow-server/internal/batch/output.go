package batch

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// output is the handle of flow.Output.
type output struct {
	runner        *Runner
	index, target int
	stream        string
	typ           reflect.Type
	// unlocked holds the outlets of a type whose marshalers must not run under the lane's lock. It is nil for any other.
	unlocked *sync.Pool
}

func (r *Runner) newOutput(index int, declared *driver.Output) *output {
	o := &output{runner: r, index: index, target: slices.Index(r.plan.Targets, declared.Stream), stream: declared.Stream, typ: declared.Type}
	if statecodec.RunsUserCode(o.typ) {
		o.unlocked = &sync.Pool{New: func() any { return &outlet{Emission: driver.Emission{Value: raw.New(o.typ)}} }}
	}
	return o
}

// outlet is an output's scratch space on one lane. It has copies of what a message without options
// needs from its route, so that emitting one follows no further pointers while it holds the lock.
type outlet struct {
	driver.Emission
	lane     *lane
	encoder  *rowcodec.Encoder // nil unless that is all that a message needs
	to       *wire.Destination
	safeSize int
	plain    bool // the call has one parent, which may be that of anything
}

// Begin takes the lane's lock, which Finish gives back, unless the output is unlocked.
func (o *output) Begin(call *driver.Call) *driver.Emission {
	sc, l := o.runner.enter(call)
	if o.unlocked != nil {
		return &o.unlocked.Get().(*outlet).Emission
	}
	out, plain := &l.outlets[o.index], sc.plain && call.Index() < l.unrestricted
	l.lockFor(call)
	out.plain = plain
	if out.lane == nil {
		out.lane, out.Value = l, raw.New(o.typ)
		if r := l.batch.streams.Routes[o.index]; r != nil && r.TimeColumn == none && r.Added == nil && !l.plan.OwnTimes {
			out.encoder, out.to, out.safeSize = r.Encoder, r.To, r.SafeSize
		}
	}
	return &out.Emission
}

func (o *output) Finish(call *driver.Call, emission *driver.Emission) {
	out := raw.As[outlet](raw.To(emission))
	if o.unlocked != nil {
		o.finishUnlocked(call, out)
		return
	}
	l := out.lane
	defer l.mu.Unlock()
	if out.plain && out.encoder != nil && !out.HasOptions {
		draft, err := out.encoder.AppendWithGaps(l.draft.BeginMessage(), out.Value, &l.draft.Gaps)
		if err == nil && len(draft)-len(l.draft.Bytes) <= out.safeSize && len(draft) <= wire.MaxSize {
			l.draft.EndPlainMessage(draft, out.to, call.Index())
			return
		}
		l.draft.DropGaps()
	}
	r := l.batch.streams.Routes[o.index]
	o.add(l, call, out, func(dst []byte) ([]byte, error) { return r.Append(dst, out.Value) })
}

// finishUnlocked encodes the message first, and takes the lock only to add it.
func (o *output) finishUnlocked(call *driver.Call, out *outlet) {
	_, l := o.runner.enter(call)
	s := rowcodec.BorrowScratch()
	defer s.Release()
	var err error
	if r := l.batch.streams.Routes[o.index]; r != nil {
		s.Bytes, err = r.Append(s.Bytes, out.Value)
	}
	l.lockFor(call)
	defer l.mu.Unlock()
	o.add(l, call, out, func(dst []byte) ([]byte, error) { return append(dst, s.Bytes...), err })
	out.Value.Value(o.typ).SetZero()
	o.unlocked.Put(out)
}

// add adds any emission to the draft, or else fails the call. The lane is locked.
func (o *output) add(l *lane, call *driver.Call, out *outlet, appendRow func([]byte) ([]byte, error)) {
	options := out.Options
	out.Options, out.HasOptions = driver.Options{}, false
	if err := o.addMessage(l, call, &options, appendRow); err != nil {
		l.failLocked(fmt.Errorf("output %q: %w", o.stream, err))
	}
}

func (o *output) addMessage(l *lane, call *driver.Call, options *driver.Options, appendRow func([]byte) ([]byte, error)) error {
	r := l.batch.streams.Routes[o.index]
	if r == nil {
		return misconfigured("the worker sent no id and schema for this stream")
	}
	l.holdWatermark(call, options)
	scopeOf(call).inherit(call, options)
	eventTime, err := o.checkOptions(options)
	if err != nil {
		return err
	}
	if options.Undistributed && !o.runner.plan.Spec.Class.IsSource() {
		return nil // older workers would publish it
	}
	group, err := l.groupFor(scopeOf(call), call.Index(), o.target)
	if err != nil {
		return err
	}
	head := l.draft.BeginMessage()
	draft, err := appendRow(head)
	if err != nil {
		return err
	}
	if r.Added != nil {
		draft = l.addColumns(draft, len(head), r.Added, call.Index())
	}
	if err := o.checkRow(l, r, draft[len(head):], group, options); err != nil {
		return err
	}
	item := l.draft.EndMessage(draft, r.To, group, eventTime)
	item.ID, item.Undistributed = options.ID, options.Undistributed
	if options.ID == driver.IDFromSuffix {
		l.draft.SetSuffix(options.Suffix)
	}
	l.needsReview = l.needsReview || options.ID != driver.IDFromPosition
	return nil
}

func (o *output) checkOptions(options *driver.Options) (eventTime uint32, err error) {
	switch {
	case options.ID != driver.IDFromPosition && !o.runner.plan.Swift:
		return 0, misconfigured("WithIDSuffix and WithPayloadID work only in the Swift classes")
	case options.ID == driver.IDFromSuffix && options.Suffix == "":
		return 0, errors.New("the id suffix is empty")
	}
	return eventTimestamp(options)
}

// checkRow refuses a message that would make the worker fail the job.
func (o *output) checkRow(l *lane, r *plan.Route, row []byte, group int32, options *driver.Options) error {
	if len(l.draft.Bytes)+len(row)+len(options.Suffix) > wire.MaxSize {
		return errTooLarge
	}
	if len(row)+2*len(options.Suffix) > r.SafeSize {
		if err := l.checkMessageSize(row, o.stream, l.idLength(group, o.stream, options)); err != nil {
			return err
		}
	}
	if r.TimeColumn != none {
		return l.checkAssignedTime(row, r.TimeColumn)
	}
	return nil
}
