package worker

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-server/table"
)

const (
	// maxTimestamp, about the year 2100, is the latest time that a message may have.
	maxTimestamp = 4102434000
	infinity     = math.MaxUint64
)

// Message is a message on a stream between computations.
type Message struct {
	ID, Stream            string
	Payload               []byte
	EventTime, SystemTime time.Time
}

// message is an item of any stream: a message, a timer or a visit.
type message struct {
	id, payload          []byte
	stream               *stream
	event, system, align uint64
	key                  string // of a timer or visit
	trigger              uint64 // of a timer
	rearmedFor           uint32 // the seconds for which a timer will have been re-arming since its input ended
	stalls               uint32 // how often in a row it was re-armed for no later time before that
	rank                 int32  // where its parent stood among the inputs of the step
	originSize           int32  // how much of a swift output's id is its parent's
	hidden               bool   // it reaches no consumer
}

// stream is a node of the watermark graph. At most one of source, timers and visitor is set.
type stream struct {
	name  string // in the pipeline
	local string // in its computation
	owner *computation

	source  *source
	timers  *timerStore
	visitor *visitor

	schema      *table.Schema
	schemaBytes []byte
	specID      int64
	parents     []*stream // a timer stream may be its own
	readers     []*reader
	sinks       []*sinkWriter

	event, system uint64 // the watermarks
	floor         uint64 // the event watermark that was set by hand
	closed        bool   // nothing more will be pushed into it
	drained       bool   // all input that it derives from has ended
	complete      bool   // it will never have another item
}

// reader is one computation's view of an input stream.
type reader struct {
	computation *computation
	stream      *stream
	// The earliest times among the messages that it has not processed yet.
	event, system uint64
}

// takesRows reports whether the stream is fed from outside the pipeline.
func (s *stream) takesRows() bool { return s.source != nil || s.owner == nil }

func (s *stream) deliver(m *message) {
	for _, r := range s.readers {
		r.computation.inbox = append(r.computation.inbox, m)
		r.event, r.system = min(r.event, m.event), min(r.system, m.system)
	}
}

// held returns the earliest event and system time among the stream's unprocessed items.
func (s *stream) held() (event, system uint64) {
	if s.timers != nil {
		return s.timers.events.least(), s.timers.systems.least()
	}
	event, system = infinity, infinity
	for _, r := range s.readers {
		event, system = min(event, r.event), min(system, r.system)
	}
	return event, system
}

func (w *Worker) updateWatermarks() {
	for _, s := range w.streams {
		_, system := s.held()
		s.system = max(s.system, min(system, w.now))
	}
	for _, s := range w.streams {
		event, _ := s.held()
		s.complete = event == infinity
		if s.takesRows() {
			event = min(event, s.inputWatermark(w.now))
			s.complete = s.complete && s.drained
		} else {
			event = min(event, s.inherit(w.now))
		}
		if s.visitor != nil {
			s.drained, s.complete = w.endedAt != 0, s.visitor.done
		}
		s.event = max(s.event, event)
	}
}

// inputWatermark is how far the rows fed from outside have come.
func (s *stream) inputWatermark(now uint64) uint64 {
	s.drained = s.closed
	watermark := s.floor
	if s.source != nil {
		var reached uint64
		reached, s.drained = s.source.watermark(now)
		watermark = max(watermark, reached)
	}
	if s.drained {
		return max(watermark, now)
	}
	return watermark
}

// inherit takes over the progress of the stream's parents, and returns their event watermark.
func (s *stream) inherit(now uint64) uint64 {
	watermark := now
	if s.owner.spec.Class.IsSwift() {
		for _, r := range s.owner.inputs {
			watermark = min(watermark, r.stream.system)
		}
	}
	s.drained = true
	for _, parent := range s.parents {
		if parent != s {
			watermark = min(watermark, parent.event)
			s.drained, s.complete = s.drained && parent.drained, s.complete && parent.complete
		}
	}
	return watermark
}

func (s *stream) otherParents() []*stream {
	return slices.DeleteFunc(slices.Clone(s.parents), func(parent *stream) bool { return parent == s })
}

func timestamp(t time.Time) (uint64, error) {
	if seconds := t.Unix(); seconds >= 1 && seconds <= maxTimestamp {
		return uint64(seconds), nil
	}
	return 0, fmt.Errorf("%s is not a Flow timestamp, which lies after 1970-01-01T00:00:00Z and before the year 2100", t.UTC().Format(time.RFC3339))
}

func toTime(timestamp uint64) time.Time { return time.Unix(int64(timestamp), 0).UTC() }

func seconds(d time.Duration) uint64 { return uint64(max(d, 0) / time.Second) }

// earlier subtracts, stopping at 0.
func earlier(timestamp, by uint64) uint64 { return timestamp - min(timestamp, by) }

// appendLex appends a number so that the texts sort as the numbers do.
func appendLex(dst []byte, n uint64) []byte {
	digits := max(1, (bits.Len64(n)+3)/4)
	return strconv.AppendUint(append(dst, "0123456789abcdef"[digits-1]), n, 16)
}

// appendID appends a message id up to and including the colon before its suffix.
func appendID(dst, origin []byte, s *stream) []byte {
	return append(append(append(append(dst, origin...), '-'), s.local...), ':')
}

const (
	// Sequence numbers and stream ids fill most of 64 bits on a cluster.
	firstSeq    = 0x19dd_2160 << 32
	firstSpecID = 0x19dd_2150 << 32
	// seqStep leaves a number for every piece that chaos cuts a batch into.
	seqStep = 16
)

func (w *Worker) nextSeq() uint64 {
	w.seq += seqStep
	return w.seq
}

func seqText(seq uint64) []byte { return strconv.AppendUint(nil, seq, 16) }
