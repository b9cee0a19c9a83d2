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

const batchRequestType = "process_batch"

type batchSeries struct {
	requests, responses, recreations, cpu, failed *prometheus.CounterVec
	size, duration, messages, timers, visits      *prometheus.HistogramVec
	stateSize, stateItems                         *prometheus.HistogramVec
}

func newBatchSeries(b builder) batchSeries {
	batch := []string{"request_type", computationLabel}
	state := []string{"request_type", computationLabel, "direction", "state_type", "state_name"}
	return batchSeries{
		requests:    b.counter("request.count", "Batches received.", batch...),
		responses:   b.counter("request.response.count", "Batches answered, by status.", "request_type", computationLabel, "status"),
		recreations: b.counter("job.recreation.count", "Batches that carried their job's description.", batch...),
		cpu:         b.counter("request.cpu_time", "Seconds of CPU spent on batches.", batch...),
		failed:      b.counter("request.failed_message.count", "Messages given to OnFailure.", batch...),
		size:        b.histogram("request.size", "Bytes in a batch.", byteBounds, batch...),
		duration:    b.histogram("request.duration", "Seconds taken by a batch.", secondBounds, batch...),
		messages:    b.histogram("request.message_count", "Messages in a batch.", countBounds, batch...),
		timers:      b.histogram("request.timer_count", "Timers in a batch.", countBounds, batch...),
		visits:      b.histogram("request.visit_count", "Visits in a batch.", countBounds, batch...),
		stateSize:   b.histogram("state.size", "Bytes of a state in a batch.", byteBounds, state...),
		stateItems:  b.histogram("state.item_count", "Keys of a state in a batch.", countBounds, state...),
	}
}

// Computation records the batches of one computation, without locking or allocating.
type Computation struct {
	id     string
	series *batchSeries

	requests, recreations, cpu, failed       prometheus.Counter
	responses                                [len(batchStatusNames)]prometheus.Counter
	size, duration, messages, timers, visits prometheus.Observer
}

// Computation looks up a computation's series. Call it once per job.
func (m *Metrics) Computation(id string) *Computation {
	id = labelValue(id)
	s := &m.batches
	c := &Computation{
		id:          id,
		series:      s,
		requests:    s.requests.WithLabelValues(batchRequestType, id),
		recreations: s.recreations.WithLabelValues(batchRequestType, id),
		cpu:         s.cpu.WithLabelValues(batchRequestType, id),
		failed:      s.failed.WithLabelValues(batchRequestType, id),
		size:        s.size.WithLabelValues(batchRequestType, id),
		duration:    s.duration.WithLabelValues(batchRequestType, id),
		messages:    s.messages.WithLabelValues(batchRequestType, id),
		timers:      s.timers.WithLabelValues(batchRequestType, id),
		visits:      s.visits.WithLabelValues(batchRequestType, id),
	}
	for status, name := range batchStatusNames {
		c.responses[status] = s.responses.WithLabelValues(batchRequestType, id, name)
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
}

// State records the traffic of one state in one direction, without locking or allocating.
type State struct{ size, items prometheus.Observer }

// State looks up a state's series. Call it once per job.
func (c *Computation) State(name string, kind StateKind, direction Direction) *State {
	labels := []string{batchRequestType, c.id, string(direction), string(kind), labelValue(name)}
	return &State{c.series.stateSize.WithLabelValues(labels...), c.series.stateItems.WithLabelValues(labels...)}
}

// Observe records what one batch carried of the state.
func (s *State) Observe(bytes, items int) {
	s.size.Observe(float64(bytes))
	s.items.Observe(float64(items))
}
