package derive

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// deadLetterSinks returns a queue for each stream of dead letters that has no sink, in the code or in the config.
func (d *deriver) deadLetterSinks() (sinks []driver.Sink) {
	if d.Alone != nil {
		return nil
	}
	d.eachStep(func(s *step) {
		for _, in := range s.Inputs {
			if in.DeadLetters == nil {
				continue
			}
			out := in.DeadLetters.Output
			// An entry with the stream's own name only changes the defaults of the queue.
			hasOther := slices.ContainsFunc(s.keys("sinks"), func(name string) bool { return name != out.Stream && s.sinkTakes(name, out.Stream) })
			takes := func(sink driver.Sink) bool { return sink.Stream == out.Stream }
			if !hasOther && !slices.ContainsFunc(slices.Concat(d.catalog.Sinks, sinks), takes) {
				sinks = append(sinks, driver.Sink{Stream: out.Stream, Site: out.Site})
			}
		}
	})
	return sinks
}

func (s *step) sinkTakes(sink, stream string) bool {
	return slices.Contains(s.list("sinks", sink, "input_stream_ids"), stream)
}

// passUntimedRows keeps a row without a sound event time from blocking a source's reader, if all who get it have dead letters.
func (d *deriver) passUntimedRows(reader *step) {
	if reader.reads == nil || reader.reads.TimeColumn == "" || reader.isPassthrough() || len(reader.keys("sinks")) > 0 {
		return
	}
	stream, passes := reader.reads.Name, false
	for _, id := range d.root.keys("spec", "computations") {
		if !slices.Contains(d.root.list("spec", "computations", id, "input_stream_ids"), stream) {
			continue
		}
		if s := d.steps[id]; s == nil || s.inputOf(stream).DeadLetters == nil {
			return
		}
		passes = true
	}
	if passes {
		reader.at("processing_function_parameters").set(spec.PassUntimedKey, true)
	}
}
