package job

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// output is the handle of flow.Output.
type output struct {
	job           *Job
	index, target int
	stream        string
	typ           reflect.Type
	// unlocked holds the outlets of a type whose marshalers must not run under the lane's lock. It is nil for any other.
	unlocked *sync.Pool
}

func (s *setup) Output(t reflect.Type, stream string) driver.Output {
	s.declaring()
	j := s.job
	if !slices.Contains(j.spec.Outputs, stream) {
		s.fault("output_stream_ids", "the code writes %q, which is not in output_stream_ids%s", stream, choices(stream, s.Outputs()))
	}
	if err := checkWrittenType(t); err != nil {
		s.fault("output_stream_ids", "output %q: %w", stream, err)
	}
	o := &output{job: j, index: len(j.outputs), target: s.target(stream), stream: stream, typ: t}
	if runsUserCode(t) {
		o.unlocked = &sync.Pool{New: func() any { return &outlet{Emission: driver.Emission{Value: raw.New(t)}} }}
	}
	j.outputs = append(j.outputs, o)
	return o
}

// outlet is an output's scratch space on one lane. It repeats what a plain message needs, since
// each pointer that is followed after taking the lock is waited for.
type outlet struct {
	driver.Emission
	lane     *lane
	encoder  *rowcodec.Encoder // nil unless the route is usual
	to       *wire.Destination
	safeSize int
	plain    bool // the call has one parent, which may be that of anything
}

// Begin takes the lane's lock, which Finish gives back, unless the output is unlocked.
func (o *output) Begin(call *driver.Call) *driver.Emission {
	sc, l := o.job.enter(call)
	if o.unlocked != nil {
		return &o.unlocked.Get().(*outlet).Emission
	}
	out, plain := &l.outlets[o.index], sc.parents == nil && call.Index() < l.unrestricted
	l.lockFor(call)
	out.plain = plain
	if out.lane == nil {
		out.lane, out.Value = l, raw.New(o.typ)
		if r := l.batch.streams.routes[o.index]; r != nil && r.usual {
			out.encoder, out.to, out.safeSize = r.encoder, r.to, r.safeSize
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
		draft, err := out.encoder.Append(l.draft.BeginMessage(), out.Value)
		if err == nil && len(draft)-len(l.draft.Bytes) <= out.safeSize && len(draft) <= wire.MaxSize {
			l.draft.EndPlainMessage(draft, out.to, call.Index())
			return
		}
	}
	r := l.batch.streams.routes[o.index]
	o.add(l, call, out, func(dst []byte) ([]byte, error) { return r.append(dst, out.Value) })
}

// finishUnlocked encodes the message first, and takes the lock only to add it.
func (o *output) finishUnlocked(call *driver.Call, out *outlet) {
	_, l := o.job.enter(call)
	s := borrowScratch()
	defer s.release()
	var err error
	if r := l.batch.streams.routes[o.index]; r != nil {
		s.bytes, err = r.append(s.bytes, out.Value)
	}
	l.lockFor(call)
	defer l.mu.Unlock()
	o.add(l, call, out, func(dst []byte) ([]byte, error) { return append(dst, s.bytes...), err })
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
	r := l.batch.streams.routes[o.index]
	if r == nil {
		return errors.New("the worker sent no id and schema for this stream")
	}
	eventTime, err := o.checkOptions(options)
	if err != nil {
		return err
	}
	if options.Undistributed && !o.job.spec.Class.IsSource() {
		return nil // older workers would publish it
	}
	group, err := l.groupFor(call.Scope().(*scope), call.Index(), o.target)
	if err != nil {
		return err
	}
	head := l.draft.BeginMessage()
	draft, err := appendRow(head)
	if err != nil {
		return err
	}
	if err := o.checkRow(l, r, draft[len(head):], group, options); err != nil {
		return err
	}
	item := l.draft.EndMessage(draft, r.to, group, eventTime)
	item.ID, item.Undistributed = options.ID, options.Undistributed
	if options.ID == driver.IDFromSuffix {
		l.draft.SetSuffix(options.Suffix)
	}
	l.riskyIDs = l.riskyIDs || options.ID != driver.IDFromPosition
	return nil
}

func (o *output) checkOptions(options *driver.Options) (eventTime uint32, err error) {
	switch {
	case options.ID != driver.IDFromPosition && !o.job.swift:
		return 0, errors.New("WithIDSuffix and WithPayloadID work only in the Swift classes")
	case options.ID == driver.IDFromSuffix && options.Suffix == "":
		return 0, errors.New("the id suffix is empty")
	}
	return eventTimestamp(options)
}

// checkRow refuses a message that would make the worker fail the job.
func (o *output) checkRow(l *lane, r *route, row []byte, group int32, options *driver.Options) error {
	if len(l.draft.Bytes)+len(row)+len(options.Suffix) > wire.MaxSize {
		return errTooLarge
	}
	if len(row)+2*len(options.Suffix) > r.safeSize {
		if err := o.job.checkMessageSize(row, o.stream, l.idLength(group, o.stream, options)); err != nil {
			return err
		}
	}
	if r.timeColumn != none {
		return l.checkAssignedTime(row, r.timeColumn)
	}
	return nil
}
