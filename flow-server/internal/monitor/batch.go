package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// BatchStatus is how a batch was answered.
type BatchStatus uint8

// The answers to a batch.
const (
	BatchOK BatchStatus = iota
	BatchError
	BatchJobNotFound
	BatchResourceNotInitialized
)

var batchStatusNames = [...]string{"RS_OK", "RS_ERROR", "RS_JOB_NOT_FOUND", "RS_RESOURCE_NOT_INITIALIZED"}

// BatchStats describes one answered batch.
type BatchStats struct {
	Status                   BatchStatus
	RequestBytes             int
	Duration, CPU            time.Duration
	Messages, Timers, Visits int
	// HasJobInfo says that the request carried the job's description.
	HasJobInfo bool
	// FailedMessages counts the messages given to OnFailure.
	FailedMessages int
	// Progress is zero unless the batch has succeeded.
	Progress Progress
}

// StateKind says who owns a state.
type StateKind string

// The kinds of state.
const (
	InternalState StateKind = "internal"
	ExternalState StateKind = "external"
	JoinedState   StateKind = "joined_external"
)

// Direction says which way a state travels.
type Direction string

// The directions.
const (
	Request  Direction = "request"
	Response Direction = "response"
)

// Computation records the batches of one computation, without locking or allocating.
type Computation struct {
	requests, recreations, cpu, failed       prometheus.Counter
	responses                                [len(batchStatusNames)]prometheus.Counter
	size, duration, messages, timers, visits prometheus.Observer
	stateSize, stateItems                    *prometheus.HistogramVec
	progress                                 *progress
}

// Computation looks up a computation's series. Call it once per job.
func (m *Metrics) Computation(id string) *Computation {
	id = labelValue(id)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.computations[id] == nil {
		m.computations[id] = newComputation(m.builtin.with(prometheus.Labels{"request_type": "process_batch", computationLabel: id}))
	}
	return m.computations[id]
}

func newComputation(b builder) *Computation {
	state := []string{"direction", "state_type", "state_name"}
	c := &Computation{
		requests:    b.counter("request.count", "Batches received.").WithLabelValues(),
		recreations: b.counter("job.recreation.count", "Batches that carried their job's description.").WithLabelValues(),
		cpu:         b.counter("request.cpu_time", "Seconds of CPU spent on batches.").WithLabelValues(),
		failed:      b.counter("request.failed_message.count", "Messages given to OnFailure.").WithLabelValues(),
		size:        b.histogram("request.size", "Bytes in a batch.", byteBounds).WithLabelValues(),
		duration:    b.histogram("request.duration", "Seconds taken by a batch.", secondBounds).WithLabelValues(),
		messages:    b.histogram("request.message_count", "Messages in a batch.", countBounds).WithLabelValues(),
		timers:      b.histogram("request.timer_count", "Timers in a batch.", countBounds).WithLabelValues(),
		visits:      b.histogram("request.visit_count", "Visits in a batch.", countBounds).WithLabelValues(),
		stateSize:   b.histogram("state.size", "Bytes of a state in a batch.", byteBounds, state...),
		stateItems:  b.histogram("state.item_count", "Keys of a state in a batch.", countBounds, state...),
		progress:    newProgress(b),
	}
	responses := b.counter("request.response.count", "Batches answered, by status.", "status")
	for status, name := range batchStatusNames {
		c.responses[status] = responses.WithLabelValues(name)
	}
	return c
}

// ObserveBatch records one batch.
func (c *Computation) ObserveBatch(stats BatchStats) {
	c.requests.Inc()
	c.responses[stats.Status].Inc()
	c.size.Observe(float64(stats.RequestBytes))
	c.duration.Observe(stats.Duration.Seconds())
	c.messages.Observe(float64(stats.Messages))
	c.timers.Observe(float64(stats.Timers))
	c.visits.Observe(float64(stats.Visits))
	if stats.CPU > 0 {
		c.cpu.Add(stats.CPU.Seconds())
	}
	if stats.HasJobInfo {
		c.recreations.Inc()
	}
	if stats.FailedMessages > 0 {
		c.failed.Add(float64(stats.FailedMessages))
	}
	c.progress.observe(stats.Progress)
}

// State records the traffic of one state in one direction, without locking or allocating.
type State struct{ size, items prometheus.Observer }

// State looks up a state's series. Call it once per job.
func (c *Computation) State(name string, kind StateKind, direction Direction) *State {
	labels := []string{string(direction), string(kind), labelValue(name)}
	return &State{c.stateSize.WithLabelValues(labels...), c.stateItems.WithLabelValues(labels...)}
}

// Observe records what one batch carried of the state.
func (s *State) Observe(bytes, items int) {
	s.size.Observe(float64(bytes))
	s.items.Observe(float64(items))
}
