package spec

import (
	"iter"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// streamSchema returns the schema of a stream between computations, or nil if it is not known.
func (c *checker) streamSchema(name string) *table.Schema {
	if schema := c.Streams[name]; schema != nil {
		return schema
	}
	return c.options.Streams[name]
}

// checkStreams checks the streams between computations: their schemas, producers and readers.
func (c *checker) checkStreams() {
	hosted := false
	for _, computation := range c.Computations {
		hosted = hosted || computation.Class.IsCompanion()
	}
	for p, schema := range each(c.static.at("streams"), "stream", c.Streams) {
		checkID(p, p.key)
		checkClassName(p.at("class_name"), p.at("class_name").text(""))
		c.declared[p.key] = p.at("schema").node != nil || p.log.unreadable[p.node]
		if schema != nil {
			checkStreamSchema(p.at("schema"), schema)
		}
	}

	producers := map[string]string{}
	listed := suggest.NewIndex(c.Streams)
	for p, computation := range c.computations() {
		checkID(p, p.key)
		for name, at := range p.at("output_stream_ids").names() {
			checkID(at, name)
			if other, found := producers[name]; found && other != p.key {
				at.errorf("stream %q is already an output of computation %q", name, other)
				continue
			}
			producers[name] = p.key
			c.checkDeclared(at, name, hosted, listed)
		}
		c.checkPrivate(p.at("timer_streams"), "timer stream")
		c.checkPrivate(p.at("key_visitor_streams"), "key visitor")
		for source := range each(p.at("source_streams"), "source", computation.Sources) {
			checkID(source, source.key)
		}
	}

	produced, behind := suggest.NewIndex(producers), c.outputsBehind()
	for p := range c.computations() {
		for name, at := range p.at("input_stream_ids").names() {
			if producer, found := producers[name]; !found && len(behind[name]) > 0 {
				at.errorf("input stream %q is no computation's output, but a source or a computation; its messages are in %s",
					name, quoted(behind[name], " and "))
			} else if !found {
				at.errorf("input stream %q is no computation's output%s", name, produced.Hint(name))
			} else if c.Computations[producer].localOutputs {
				at.errorf("input stream %q comes from computation %q, whose max_local_message_byte_size keeps its outputs for its sinks", name, producer)
			}
		}
		for name, at := range p.at("watermark_strategy").at("watermark_alignment").at("read_delays").entries("") {
			if _, found := producers[name]; !found && !c.hasStream(name, p.key) {
				at.errorf("read_delays names the unknown stream %q%s", name, produced.Hint(name))
			}
		}
	}
}

// hasStream reports whether name is a private stream: one of the given computation, or a "computation/stream".
func (c *checker) hasStream(name, id string) bool {
	if owner, stream, global := strings.Cut(name, "/"); global {
		id, name = owner, stream
	}
	computation := c.Computations[id]
	return computation != nil && computation.isPrivate(name)
}

func (c *Computation) isPrivate(stream string) bool {
	_, source := c.Sources[stream]
	_, timer := c.Timers[stream]
	_, visitor := c.Visitors[stream]
	return source || timer || visitor
}

// checkDeclared reports an output without a schema. Where there is code, the launcher may still add one.
func (c *checker) checkDeclared(p *place, name string, hosted bool, listed *suggest.Index[*table.Schema]) {
	if _, derived := c.options.Streams[name]; derived || c.declared[name] {
		return
	}
	switch {
	case c.options.WithCode:
		p.errorf("stream %q has no schema, neither in spec.streams nor from the code%s", name, listed.Hint(name))
	case !hosted:
		p.errorf("stream %q has no schema in spec.streams%s", name, listed.Hint(name))
	case len(c.Streams) > 0:
		p.warnf("stream %q has no schema in spec.streams, so the launcher must derive one from the code%s", name, listed.Hint(name))
	}
}

func (c *checker) checkPrivate(p *place, noun string) {
	for name, entry := range p.entries(noun) {
		checkID(entry, name)
		if _, listed := c.Streams[name]; listed {
			entry.errorf("it is private to its computation and must not be in spec.streams")
		}
	}
}

// checkLocalStreams checks the names of one computation's streams, and what refers to them.
func checkLocalStreams(p *place, c *Computation) {
	sorts, repeated := map[string]string{}, map[string]bool{}
	claim := func(at *place, name, sort string) {
		if other, found := sorts[name]; !found {
			sorts[name] = sort
		} else if other != sort {
			at.errorf("stream %q is both %s and %s", name, other, sort)
			repeated[name] = true
		}
	}
	const input, source, timer, visitor, output = "an input", "a source", "a timer stream", "a key visitor", "an output"
	for name, at := range p.at("input_stream_ids").names() {
		claim(at, name, input)
	}
	for _, group := range [][2]string{{"source_streams", source}, {"timer_streams", timer}, {"key_visitor_streams", visitor}} {
		for name, at := range p.at(group[0]).entries("") {
			claim(at, name, group[1])
		}
	}
	for name, at := range p.at("output_stream_ids").names() {
		claim(at, name, output)
	}

	known := suggest.NewIndex(sorts)
	// expect reports a name that is not a stream of one of the allowed sorts.
	expect := func(at *place, what, name string, allowed ...string) {
		if sort, found := sorts[name]; !found {
			at.errorf("%s names %q, which is not a stream of this computation%s", what, name, known.Hint(name))
		} else if !slices.Contains(allowed, sort) && !repeated[name] {
			at.errorf("%s cannot name %q, which is %s", what, name, sort)
		}
	}
	for stream, entry := range p.at("streams_dependency").entries("") {
		expect(entry, "a key of streams_dependency", stream, timer, visitor, output)
		for parent, at := range entry.names() {
			if sorts[stream] == timer && sorts[parent] == output {
				at.errorf("timer stream %q cannot depend on the output %q", stream, parent)
			} else {
				expect(at, "streams_dependency", parent, input, source, timer, visitor, output)
			}
		}
	}
	for name, at := range p.at("input_ordering").at("stream_priorities").entries("") {
		expect(at, "stream_priorities", name, input)
	}
	for _, entry := range p.at("key_visitor_streams").entries("key visitor") {
		for name, at := range entry.at("upstream_streams").names() {
			expect(at, "upstream_streams", name, input, source)
		}
	}
	for on := range joinsOf(p, c) {
		for name, at := range on.at("key_provider_streams").names() {
			expect(at, "key_provider_streams", name, input, source, timer, visitor)
		}
	}
	for _, entry := range p.at("sinks").entries("sink") {
		for name, at := range entry.at("input_stream_ids").names() {
			expect(at, "input_stream_ids", name, output)
		}
	}
	for _, entry := range p.at("timer_streams").entries("timer stream") {
		for _, watched := range []iter.Seq2[string, *place]{entry.at("streams").names(), entry.at("streams_with_delays").entries("")} {
			for name, at := range watched {
				if sorts[name] == "" {
					at.warnf("it watches %q, which is not a stream of this computation%s", name, known.Hint(name))
				}
			}
		}
	}
}
