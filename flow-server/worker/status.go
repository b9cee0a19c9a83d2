package worker

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// Status is how a run stands.
type Status struct {
	// Now is the virtual time.
	Now time.Time
	// Nodes are in data-flow order.
	Nodes []NodeStatus
	// Watermarks has each stream's event watermark, or the zero time while it has none.
	Watermarks map[string]time.Time
	// Resources are those that the companion hosts, each after its dependencies.
	Resources []ResourceStatus
	// Counts are those of [Summary.Counts] so far.
	Counts []Count
	// Err is why the run has failed, if it has.
	Err error
}

// NodeStatus is how a computation stands.
type NodeStatus struct {
	Stats
	// Timers counts the pending ones.
	Timers int
	// Watermark is the least event watermark of its inputs, or the zero time while one has none.
	Watermark time.Time
	// The greatest lags are those of moments at which no message was waiting. GreatestTimerLag counts only
	// what timers have caused, since a source's lag also depends on the order in which files are read.
	Lag, GreatestLag, GreatestTimerLag Lag
}

// ResourceStatus is how a resource stands, as far as a worker knows.
type ResourceStatus struct {
	Name, Class string
	// State is "waiting", "loaded", "failed" or "unloaded".
	State string
	// Generation numbers its dynamic spec.
	Generation uint64
	Needs      []string
}

// KeyStatus is all that a computation keeps for one key.
type KeyStatus struct {
	// Key has the computed columns too, as [Item.Key] does.
	Key string
	// States has an entry for each of [Node.States].
	States []Lookup
	Timers []Timer
}

// Status waits for one batch at most. It may be called while OnBatch runs, and after Close.
func (w *Worker) Status() Status {
	w.mu.data.Lock()
	defer w.mu.data.Unlock()
	status := Status{Now: w.clock, Watermarks: map[string]time.Time{}, Resources: w.resourceStatus(), Counts: w.counts()}
	if w.failed != errClosed { //nolint:errorlint // It is never wrapped.
		status.Err = publicError(w.failed)
	}
	for _, s := range w.streams {
		status.Watermarks[s.name] = timeOrZero(s.event)
	}
	for _, c := range w.computations {
		n := NodeStatus{Stats: c.stats, Lag: w.lag(c), GreatestLag: c.lags.greatest, GreatestTimerLag: c.lags.byTimer}
		if slowest := c.slowestInput(); slowest != nil {
			n.Watermark = timeOrZero(slowest.event)
		}
		for _, s := range c.timers {
			n.Timers += s.timers.count()
		}
		n.Timers += len(c.unpublishedTimers())
		status.Nodes = append(status.Nodes, n)
	}
	return status
}

func timeOrZero(timestamp uint64) time.Time {
	if timestamp == 0 {
		return time.Time{}
	}
	return toTime(timestamp)
}

func (w *Worker) resourceStatus() (all []ResourceStatus) {
	for i, r := range w.resources {
		status := ResourceStatus{Name: r.ID, Class: w.config.Resources[r.ID].CompanionClass, State: "waiting", Generation: r.Generation()}
		switch {
		case i < w.loaded && w.closed:
			status.State = "unloaded"
		case i < w.loaded:
			status.State = "loaded"
		case i == w.loaded && w.loadFailed:
			status.State = "failed"
		}
		for _, d := range r.Dependencies {
			status.Needs = append(status.Needs, d.Resource.ID)
		}
		all = append(all, status)
	}
	return all
}

// unpublishedTimers returns those that the current step has set so far. They are stored when it ends.
func (c *computation) unpublishedTimers() (timers []*message) {
	if len(c.timers) == 0 {
		return nil
	}
	for _, j := range c.jobs {
		for i := range j.outputs {
			if j.outputs[i].stream.timers != nil {
				timers = append(timers, &j.outputs[i])
			}
		}
	}
	return timers
}

// Key looks up a row of [Node.Key], which may lack the computed columns. It may be called whenever [Worker.Status] may.
func (w *Worker) Key(name string, key []byte) (KeyStatus, error) {
	at := slices.IndexFunc(w.computations, func(c *computation) bool { return c.name == name })
	if at < 0 {
		return KeyStatus{}, fmt.Errorf("the pipeline has no computation %q", name)
	}
	c := w.computations[at]
	full, err := c.fullKey(key)
	if err != nil {
		return KeyStatus{}, err
	}
	w.mu.data.Lock()
	defer w.mu.data.Unlock()
	status := KeyStatus{Key: full, Timers: c.timersOf(full)}
	for _, s := range slices.Concat(c.internal, c.external) {
		status.States = append(status.States, s.table.lookUp(full))
	}
	return status, nil
}

// fullKey computes a key as a state of the computation would, even if it has none.
func (c *computation) fullKey(key []byte) (string, error) {
	t := &Table{Name: c.name, key: c.keySchema(), plain: plainColumns(c.keySchema())}
	var err error
	if t.keyer, err = rowkey.NewBuilder(t.plain, t.key); err != nil {
		return "", err
	}
	full, err := t.fullKey(key)
	return string(full), err
}

func (c *computation) timersOf(key string) (found []Timer) {
	add := func(s *stream, trigger, event uint64) {
		isSame := func(t Timer) bool { return t.Stream == s.name && t.Trigger.Equal(toTime(trigger)) }
		if !s.timers.spec.Deduplicate || !slices.ContainsFunc(found, isSame) {
			found = append(found, Timer{s.name, []byte(key), opaque.Wrap(c.spec.GroupBy), toTime(trigger), toTime(event)})
		}
	}
	for _, s := range c.timers {
		for t := range s.timers.all {
			if t.Key == key {
				add(s, t.Trigger, t.Event)
			}
		}
	}
	for _, t := range c.unpublishedTimers() {
		if t.key == key {
			add(t.stream, t.trigger, t.event)
		}
	}
	return found
}
