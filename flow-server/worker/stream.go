package worker

import (
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/table"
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
	rearmedFor           uint32 // the seconds (for the SDK's own, the turns) for which a timer will have been re-arming since its input ended
	stalls               uint32 // how often in a row it was re-armed for no later time before that
	rank                 int32  // where its parent stood among the inputs of the step
	originSize           int32  // how much of a swift output's id is its parent's
	family               int32  // its parents, among the families of its batch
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
	jsonColumns []int
	specID      int64
	parents     []*stream // a timer stream may be its own
	readers     []*reader
	setAside    *reader // holds messages that the readers must not see yet; see backlog.go
	sinks       []*sinkWriter
	orderedSink string // one that needs the ids to rise, if any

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

	queue []*message
	bytes int // of their payloads
	// The earliest times among the messages that it has not processed yet.
	event, system uint64
}

// takesRows reports whether the stream is fed from outside the pipeline.
func (s *stream) takesRows() bool { return s.source != nil || s.owner == nil }

func (s *stream) deliver(m *message) {
	for _, r := range s.readers {
		r.deliver(m)
	}
}

func (r *reader) deliver(m *message) {
	r.queue = append(r.queue, m)
	r.bytes += len(m.payload)
	r.event, r.system = min(r.event, m.event), min(r.system, m.system)
}

func (r *reader) empty() {
	clear(r.queue)
	r.queue, r.bytes = r.queue[:0], 0
	r.event, r.system = infinity, infinity
}

func (s *stream) otherParents() []*stream {
	return slices.DeleteFunc(slices.Clone(s.parents), func(parent *stream) bool { return parent == s })
}
