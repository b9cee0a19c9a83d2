package rules

import (
	"iter"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// role is the part that a stream plays in one computation, as a message names it.
type role string

const (
	inputRole   role = "an input"
	sourceRole  role = "a source"
	timerRole   role = "a timer stream"
	visitorRole role = "a key visitor"
	outputRole  role = "an output"
	// ambiguous marks a name that is used twice. It has a finding, so any reference to it passes.
	ambiguous role = "ambiguous"
)

// names yields the names in a list or the keys of a map, each with its place.
type names = iter.Seq2[string, *place.Place]

// localStreams holds the streams of one computation by name.
type localStreams struct{ *suggest.Index[role] }

// checkLocalStreams checks the names of one computation's streams, and what refers to them.
func checkLocalStreams(p *place.Place) {
	s := localStreams{suggest.NewIndex(map[string]role{})}
	s.add(p.At("input_stream_ids").Names(), inputRole)
	s.add(p.At("source_streams").Entries(""), sourceRole)
	s.add(p.At("timer_streams").Entries(""), timerRole)
	s.add(p.At("key_visitor_streams").Entries(""), visitorRole)
	s.add(p.At("output_stream_ids").Names(), outputRole)

	s.checkDependencies(p.At("streams_dependency"))
	s.expect("stream_priorities", p.At("input_ordering", "stream_priorities").Entries(""), inputRole)
	for _, entry := range p.At("key_visitor_streams").Entries("key visitor") {
		s.expect("upstream_streams", entry.At("upstream_streams").Names(), inputRole, sourceRole)
	}
	for key, noun := range map[string]string{"external_state_joiners": "joiner", "state_joiners": "state joiner"} {
		for _, entry := range p.At(key).Entries(noun) {
			s.expect("key_provider_streams", entry.At("join_on", "key_provider_streams").Names(), inputRole, sourceRole, timerRole, visitorRole)
		}
	}
	for _, entry := range p.At("sinks").Entries("sink") {
		s.expect("input_stream_ids", entry.At("input_stream_ids").Names(), outputRole)
	}
	for _, entry := range p.At("timer_streams").Entries("timer stream") {
		s.checkWatched(entry.At("streams").Names())
		s.checkWatched(entry.At("streams_with_delays").Entries(""))
	}
}

func (s localStreams) add(streams names, r role) {
	for name, at := range streams {
		if other, found := s.ByName[name]; !found {
			s.ByName[name] = r
		} else if other != r && other != ambiguous {
			at.Errorf("stream %q is both %s and %s", name, other, r)
			s.ByName[name] = ambiguous
		}
	}
}

// expect reports each name in a setting that is not a stream with one of the allowed roles.
func (s localStreams) expect(setting string, streams names, allowed ...role) {
	for name, at := range streams {
		if r, found := s.ByName[name]; !found {
			at.Errorf("%s names %q, which is not a stream of this computation%s", setting, name, s.Hint(name))
		} else if r != ambiguous && !slices.Contains(allowed, r) {
			at.Errorf("%s cannot name %q, which is %s", setting, name, r)
		}
	}
}

func (s localStreams) checkDependencies(p *place.Place) {
	s.expect("a key of streams_dependency", p.Entries(""), timerRole, visitorRole, outputRole)
	for stream, entry := range p.Entries("") {
		s.expect("streams_dependency", entry.Names(), inputRole, sourceRole, timerRole, visitorRole, outputRole)
		for parent, at := range entry.Names() {
			if s.ByName[stream] == timerRole && s.ByName[parent] == outputRole {
				at.Errorf("timer stream %q cannot depend on the output %q", stream, parent)
			}
		}
	}
}

func (s localStreams) checkWatched(streams names) {
	for name, at := range streams {
		if !s.Has(name) {
			at.LocalErrorf("it watches %q, which is not a stream of this computation%s", name, s.Hint(name))
		}
	}
}
