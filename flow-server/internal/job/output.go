package job

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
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

func (o *output) Begin(call *driver.Call) *driver.Emission {
	_, l := o.job.enter(call)
	if !l.mu.TryLock() { // this is l.lock, which the compiler does not inline
		l.awaitLock()
	}
	if !call.Live() {
		l.mu.Unlock()
		panic(misuse(call))
	}
	emission := &l.emissions[o.index]
	slotFor(&emission.Value, o.typ)
	return emission
}

func (o *output) Finish(call *driver.Call) {
	sc := call.Scope().(*scope)
	l, input := sc.lane, call.Index()
	defer l.mu.Unlock()
	e, r := &l.emissions[o.index], l.batch.streams.routes[o.index]
	if r == nil || !r.usual || e.HasOptions || sc.parents != nil || !l.batch.origin(input).feeds[o.target] {
		o.check(l, o.addUnusual(l, sc, input))
		return
	}
	draft, err := r.encoder.Append(l.draft.Bytes, e.Value)
	if err == nil {
		err = l.addMessage(draft, r, input)
	}
	o.check(l, err)
}

func (o *output) check(l *lane, err error) {
	if err != nil {
		o.fail(l, err)
	}
}

func (o *output) fail(l *lane, err error) { l.failLocked(fmt.Errorf("output %q: %w", o.stream, err)) }

// addMessage adds the row by which draft is longer than the lane's draft.
func (l *lane) addMessage(draft []byte, r *route, group int32) error {
	start, end := len(l.draft.Bytes), len(draft)
	if end-start > maxMessageSize {
		return errLargeMessage
	}
	if end > wire.MaxSize {
		return errTooLarge
	}
	l.draft.Bytes = draft
	l.draft.Items = append(l.draft.Items, wire.Item{})
	item := &l.draft.Items[len(l.draft.Items)-1]
	item.To, item.Group, item.Start, item.End = r.to, group, uint32(start), uint32(end)
	return nil
}

// addUnusual adds an emission that has options or several parents, or whose route is not usual.
func (o *output) addUnusual(l *lane, sc *scope, input int32) error {
	e, r := &l.emissions[o.index], l.batch.streams.routes[o.index]
	options := e.Options
	e.Options, e.HasOptions = driver.Options{}, false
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
	draft, err := r.append(l.draft.Bytes, e.Value)
	if err == nil && r.timeColumn != none {
		err = l.checkAssignedTime(draft[len(l.draft.Bytes):], r.timeColumn)
	}
	if err == nil {
		err = l.addMessage(append(draft, options.Suffix...), r, group)
	}
	if err != nil {
		return err
	}
	item := &l.draft.Items[len(l.draft.Items)-1]
	item.End, item.SuffixEnd = item.End-uint32(len(options.Suffix)), item.End
	item.EventTime, item.ID, item.Undistributed = eventTime, options.ID, options.Undistributed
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
