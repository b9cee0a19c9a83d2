package rules

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// streamSchema returns the schema of a stream between computations, or nil if it is not known.
func (c *checker) streamSchema(name string) *table.Schema {
	return c.options.Stream(c.Config, name)
}

// checkStreams checks the streams between computations: their schemas, producers and readers.
func (c *checker) checkStreams() {
	// A schema that does not parse counts as declared, since it has a finding already.
	declared := map[string]bool{}
	for p, schema := range place.Each(c.places.Static.At("streams"), "stream", c.Streams) {
		checkID(p, p.Key)
		checkClassName(p.At("class_name"), p.At("class_name").Text(""))
		declared[p.Key] = p.At("schema").Node != nil || p.Unreadable()
		if schema != nil {
			checkStreamSchema(p.At("schema"), schema)
			checkTypes(c.places.Static.At("streams", p.Key, "schema"), p.Key, schema)
		}
	}
	producers := suggest.NewIndex(c.checkOutputs(declared))
	carriers := c.carriers()
	for p := range c.computations() {
		c.checkInputs(p, producers, carriers)
		c.checkPrivate(p.At("timer_streams"), "timer stream")
		c.checkPrivate(p.At("key_visitor_streams"), "key visitor")
		for name, at := range readDelays(p) {
			if !producers.Has(name) && !c.isPrivate(name, p.Key) {
				at.Errorf("read_delays names the unknown stream %q%s", name, producers.Hint(name))
			}
		}
	}
}

// checkOutputs checks that each output has one producer and a schema, and returns the producers by stream.
func (c *checker) checkOutputs(declared map[string]bool) map[string]string {
	producers, listed, hosted := map[string]string{}, suggest.NewIndex(c.Streams), c.HasCompanion()
	custom := slices.ContainsFunc(slices.Collect(maps.Values(c.Computations)), func(computation *spec.Computation) bool {
		return computation.Class != "" && !computation.Class.IsStock() && !c.options.WithCode
	})
	// A config that lists streams, or ships the companion itself, may be meant for flow_server without a launcher.
	spelledOut := c.places.Static.At("streams").Node != nil || c.Root.Get("vanilla", "worker", "local_files", spec.ShippedCompanion) != nil
	for p := range c.computations() {
		for name, at := range p.At("output_stream_ids").Names() {
			checkID(at, name)
			if other, found := producers[name]; found && other != p.Key {
				at.Errorf("stream %q is already an output of computation %q", name, other)
				continue
			}
			producers[name] = p.Key
			switch schema, derived := c.options.Streams[name]; {
			case declared[name]:
			case schema != nil:
				checkTypes(at, name, schema)
			case derived:
			case custom:
				// A flow_server with classes of its own can register streams too.
			case c.options.WithCode:
				at.Errorf("stream %q has no schema, neither in spec.streams nor from the code%s", name, listed.Hint(name))
			case !hosted:
				at.Errorf("stream %q has no schema in spec.streams%s", name, listed.Hint(name))
			case spelledOut:
				at.Warnf("stream %q has no schema in spec.streams, so the launcher must derive one from the code%s", name, listed.Hint(name))
			}
		}
	}
	return producers
}

// carriers maps the names of computations and sources, which people mistake for streams, to the streams that carry their messages.
func (c *checker) carriers() map[string][]string {
	outputs := map[string][]string{}
	for p, computation := range c.computations() {
		outputs[p.Key] = computation.Outputs
		for source := range computation.Sources {
			outputs[source] = computation.Outputs
		}
	}
	return outputs
}

func (c *checker) checkInputs(p *place.Place, producers *suggest.Index[string], carriers map[string][]string) {
	for name, at := range p.At("input_stream_ids").Names() {
		switch producer, found := producers.ByName[name]; {
		case found && c.Computations[producer].LocalOutputs:
			at.Errorf("input stream %q comes from computation %q, whose max_local_message_byte_size keeps its outputs for its sinks", name, producer)
		case found || c.options.Embedded:
		case len(carriers[name]) > 0:
			at.Errorf("input stream %q is no computation's output, but a source or a computation; its messages are in %s",
				name, place.Quoted(carriers[name], " and "))
		default:
			at.Errorf("input stream %q is no computation's output%s", name, producers.Hint(name))
		}
	}
}

func (c *checker) checkPrivate(p *place.Place, noun string) {
	for name, entry := range p.Entries(noun) {
		checkID(entry, name)
		if _, listed := c.Streams[name]; listed {
			entry.Errorf("it is private to its computation and must not be in spec.streams")
		}
	}
}

// isPrivate reports whether name is a private stream: one of the given computation, or a "computation/stream".
func (c *checker) isPrivate(name, id string) bool {
	if owner, stream, global := strings.Cut(name, "/"); global {
		id, name = owner, stream
	}
	computation := c.Computations[id]
	return computation != nil && computation.IsPrivate(name)
}

func readDelays(computation *place.Place) iter.Seq2[string, *place.Place] {
	return computation.At("watermark_strategy", "watermark_alignment", "read_delays").Entries("")
}
