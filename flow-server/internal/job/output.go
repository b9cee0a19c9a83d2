package job

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/flow-server/table"
)

// maxMessageSize is the worker's 16 MiB, less room for the metadata that it adds.
const maxMessageSize = 16<<20 - 4<<10

var (
	errLargeMessage = errors.New("the message is above the worker's limit of 16 MiB")
	errTooLarge     = errors.New("the batch's outputs exceed 2 GiB; lower max_rows_per_batch in the dynamic spec")
)

// output is the handle of flow.Output.
type output struct {
	job           *Job
	index, target int
	stream        string
	typ           reflect.Type
}

func (s *setup) Output(t reflect.Type, stream string) driver.Output {
	s.declaring()
	j := s.job
	if !slices.Contains(j.spec.Outputs, stream) {
		s.fault("output_stream_ids", "the code writes %q, which is not in output_stream_ids%s", stream, choices(stream, s.Outputs()))
	}
	s.checkType("output_stream_ids", fmt.Sprintf("output %q", stream), t, encoding)
	o := &output{job: j, index: len(j.outputs), target: s.target(stream), stream: stream, typ: t}
	j.outputs = append(j.outputs, o)
	return o
}

// outlet is an output's scratch space on one lane. It repeats what a plain message needs, since
// each pointer that is followed after taking the lock is waited for.
type outlet struct {
	driver.Emission
	lane    *lane
	encoder *table.Encoder // nil unless the route is usual
	to      *wire.Destination
	plain   bool // the call has one parent, which may be that of anything
}

func (o *output) Begin(call *driver.Call) *driver.Emission {
	sc, l := o.job.enter(call)
	out, plain := &l.outlets[o.index], sc.parents == nil && call.Index() < l.unrestricted
	if !l.mu.TryLock() { // this is l.lock, which the compiler does not inline
		l.awaitLock()
	}
	if !call.Live() {
		l.mu.Unlock()
		panic(misuse(call))
	}
	if out.plain = plain; out.lane == nil {
		out.lane, out.Value = l, raw.New(o.typ)
		if r := l.batch.streams.routes[o.index]; r != nil && r.usual {
			out.encoder, out.to = r.encoder, r.to
		}
	}
	return &out.Emission
}

func (o *output) Finish(call *driver.Call, emission *driver.Emission) {
	out := raw.As[outlet](raw.To(emission))
	l := out.lane
	defer l.mu.Unlock()
	var err error
	if out.plain && out.encoder != nil && !out.HasOptions {
		var draft []byte
		if draft, err = out.encoder.Append(l.draft.BeginMessage(), out.Value); err == nil {
			if err = l.checkSize(len(draft)); err == nil {
				l.draft.EndPlainMessage(draft, out.to, call.Index())
				return
			}
		}
	} else if err = o.addUnusual(l, call.Scope().(*scope), call.Index()); err == nil {
		return
	}
	l.failLocked(fmt.Errorf("output %q: %w", o.stream, err))
}

// checkSize judges the size that the lane's draft would have with one more message.
func (l *lane) checkSize(size int) error {
	if size-len(l.draft.Bytes) > maxMessageSize {
		return errLargeMessage
	}
	if size > wire.MaxSize {
		return errTooLarge
	}
	return nil
}

// addUnusual adds an emission that has options, parents that need checking, or a route that is not usual.
func (o *output) addUnusual(l *lane, sc *scope, input int32) error {
	out := &l.outlets[o.index]
	options, r := out.Options, l.batch.streams.routes[o.index]
	out.Options, out.HasOptions = driver.Options{}, false
	if r == nil {
		return errors.New("the worker sent no id and schema for this stream")
	}
	eventTime, err := o.checkOptions(&options)
	if err != nil {
		return err
	}
	if options.Undistributed && !o.job.spec.Class.IsSource() {
		return nil // older workers would publish it
	}
	group, err := l.groupFor(sc, input, o.target)
	if err != nil {
		return err
	}
	head := l.draft.BeginMessage()
	draft, err := r.append(head, out.Value)
	if err == nil && r.timeColumn != none {
		err = l.checkAssignedTime(draft[len(head):], r.timeColumn)
	}
	if err == nil {
		err = l.checkSize(len(draft) + len(options.Suffix)) // the suffix becomes part of the message
	}
	if err != nil {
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
