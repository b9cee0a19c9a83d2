package job

import (
	"context"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// input is the handlers of some input or source streams.
type input struct {
	setup   *setup
	index   int
	typ     reflect.Type
	streams []string

	handlers  int
	onMessage func(*driver.Call, raw.Pointer) error
	onKey     func(*driver.Call, driver.Messages) error
	onBatch   func(context.Context, driver.Messages) error
	onFailure func(*driver.Call, error) error
}

func (s *setup) Input(t reflect.Type, streams []string) driver.Input {
	s.declaring()
	j, known := s.job, s.Inputs()
	if len(streams) == 0 {
		streams = known
	}
	in := &input{setup: s, index: len(j.inputs), typ: t, streams: slices.Clone(streams)}
	j.inputs = append(j.inputs, in)
	if err := checkReadType(t); err != nil {
		s.fault(s.inputsKey(), "the input of %q: %w", streams, err)
	}
	for _, stream := range streams {
		switch {
		case !slices.Contains(known, stream):
			s.fault(s.inputsKey(), "the code reads %q, which is not in %s%s", stream, s.inputsKey(), choices(stream, known))
		case j.inputOf[stream] != nil:
			s.entryFault(s.inputsKey(), stream, "the code reads %q twice; a stream has one handler", stream)
		default:
			j.inputOf[stream] = in
		}
	}
	return in
}

func (in *input) OnMessage(handler func(*driver.Call, raw.Pointer) error) {
	in.setup.declaring()
	in.onMessage, in.handlers = handler, in.handlers+1
}

func (in *input) OnKey(handler func(*driver.Call, driver.Messages) error) {
	in.setup.declaring()
	in.onKey, in.handlers = handler, in.handlers+1
}

func (in *input) OnBatch(handler func(context.Context, driver.Messages) error) {
	in.setup.declaring()
	in.onBatch, in.handlers = handler, in.handlers+1
}

func (in *input) OnFailure(handler func(*driver.Call, error) error) {
	in.setup.declaring()
	if in.onFailure != nil {
		in.setup.fault(in.setup.inputsKey(), "the input of %q has OnFailure twice", in.streams)
	}
	in.onFailure = handler
}
