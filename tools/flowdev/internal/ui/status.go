package ui

import (
	"cmp"
	"net/http"

	"github.com/flowgo/flowgo/flow-server/worker"
)

type phase string

const (
	starting phase = "starting"
	running  phase = "running"
	pausing  phase = "pausing" // The run is held after its next batch.
	paused   phase = "paused"
	finished phase = "finished"
	failed   phase = "failed"
)

// status is all the figures of the page. Its times are Unix times, and 0 for none.
type status struct {
	Phase   phase `json:"phase"`
	Clock   int64 `json:"clock"`
	Batches int64 `json:"batches"`
	// Last is the latest batch.
	Last         *batchView                   `json:"last,omitempty"`
	Streams      sample                       `json:"streams"`
	Computations map[string]computationStatus `json:"computations"`
	Resources    map[string]resourceStatus    `json:"resources"`
	Failure      *failure                     `json:"failure,omitempty"`
	Notes        []string                     `json:"notes"`
}

type batchView struct {
	Computation string `json:"computation"`
	Inputs      int    `json:"inputs"`
	Outputs     int    `json:"outputs"`
}

type computationStatus struct {
	RowsIn           int64   `json:"rowsIn"`
	RowsOut          int64   `json:"rowsOut"`
	Late             int64   `json:"late"`
	Keys             int64   `json:"keys"`
	Timers           int     `json:"timers"`
	TimersFired      int64   `json:"timersFired"`
	CPUSeconds       float64 `json:"cpuSeconds"`
	Watermark        int64   `json:"watermark"`
	Lag              lag     `json:"lag"`
	GreatestLag      lag     `json:"greatestLag"`
	GreatestTimerLag lag     `json:"greatestTimerLag"`
	Retries          retries `json:"retries"`
	DeadLetters      uint64  `json:"deadLetters"`
}

type lag struct {
	Seconds float64 `json:"seconds"`
	Stalled bool    `json:"stalled"`
	ByTimer bool    `json:"byTimer"`
	Text    string  `json:"text"`
}

// viewLag calls a declared source by the name that the code gave it.
func (p *Page) viewLag(l worker.Lag) lag {
	if holder := p.streams[l.HeldBy]; holder.IsSource {
		l.HeldBy = cmp.Or(p.options.Readers[holder.Writer], l.HeldBy)
	}
	return lag{l.Behind.Seconds(), l.Stalled, l.ByTimer, l.String()}
}

// retries counts the failed attempts at a computation's batches.
type retries struct {
	Count     int    `json:"count"`
	LastError string `json:"lastError"`
}

type resourceStatus struct {
	Class      string `json:"class"`
	State      string `json:"state"`
	Generation uint64 `json:"generation"`
	resourceHealth
}

// failure is what has ended a run. Unless that is a batch, it has only an error.
type failure struct {
	Error       string `json:"error"`
	Computation string `json:"computation,omitempty"`
	// Rows holds the input at fault if IsCulprit, and otherwise the first of the batch's Inputs.
	Rows      []rowView `json:"rows"`
	IsCulprit bool      `json:"isCulprit"`
	Inputs    int       `json:"inputs"`
}

func (p *Page) describeFailure(b *batch) *failure {
	f := &failure{Error: p.errorText(b.err), Computation: b.computation, IsCulprit: b.culprit >= 0, Inputs: len(b.inputs)}
	if f.IsCulprit {
		f.Rows = []rowView{p.viewAt(place{b, b.culprit})}
		return f
	}
	for i := range min(len(b.inputs), maxBranches) {
		f.Rows = append(f.Rows, p.viewAt(place{b, i}))
	}
	return f
}

func (p *Page) status(r *http.Request) (status, error) {
	// The phase is read first, so that the figures of a run that has stopped are its final ones.
	s := p.progress()
	now := p.latest.at(s.Phase)
	s.Clock, s.Streams = now.Now.Unix(), p.measure(now.Watermarks)
	s.Computations = p.computationStatus(now)
	s.Resources = map[string]resourceStatus{}
	reports := p.health.ask(r.Context())
	for _, resource := range now.Resources {
		s.Resources[resource.Name] = resourceStatus{resource.Class, resource.State, resource.Generation, reports[resource.Name].hidden(&p.secrets)}
	}
	return s, nil
}

func (p *Page) progress() status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := status{Phase: p.gate.phase(), Batches: p.recent.count, Failure: p.failure, Notes: p.notes}
	if kept := p.recent.batches; len(kept) > 0 {
		last := kept[len(kept)-1]
		s.Last = &batchView{last.computation, len(last.inputs) + len(last.skipped), len(last.outputs)}
	}
	switch {
	case p.ended && p.failure != nil:
		s.Phase = failed
	case p.ended:
		s.Phase = finished
	case !p.begun:
		s.Phase = starting
	}
	return s
}

func (p *Page) computationStatus(now worker.Status) map[string]computationStatus {
	deadLetters := map[string]uint64{}
	for _, count := range now.Counts {
		if count.Counter == "dead_letters" {
			deadLetters[count.Computation] += count.Total
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	all := map[string]computationStatus{}
	for _, n := range now.Nodes {
		// The worker counts outputs only once all partitions have had their batches.
		var rowsOut int64
		for _, stream := range p.nodes[n.Computation].Outputs {
			rowsOut += p.rows[stream]
		}
		all[n.Computation] = computationStatus{
			RowsIn: n.RowsIn, RowsOut: rowsOut, Late: n.Late, Keys: n.Keys,
			Timers: n.Timers, TimersFired: n.TimersFired, CPUSeconds: n.CPU.Seconds(),
			Watermark: unix(n.Watermark), Lag: p.viewLag(n.Lag), GreatestLag: p.viewLag(n.GreatestLag),
			GreatestTimerLag: p.viewLag(n.GreatestTimerLag), Retries: p.retries[n.Computation], DeadLetters: deadLetters[n.Computation],
		}
	}
	return all
}
