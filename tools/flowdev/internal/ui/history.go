package ui

import (
	"context"
	"net/http"
	"slices"
	"time"
)

const (
	maxSamples = 240
	// firstInterval is short, since a run on a small file takes only milliseconds.
	firstInterval = 100 * time.Microsecond
	idleInterval  = 100 * time.Millisecond
)

// sample is the streams at one moment, in the order of the outline.
type sample struct {
	Seconds float64 `json:"seconds"` // for which the run had run
	Rows    []int64 `json:"rows"`
	// Watermarks are Unix times, and 0 where there is none yet.
	Watermarks []int64 `json:"watermarks"`
}

// history covers the whole run with a bounded number of samples, which lie further apart as it goes on.
type history struct {
	samples  []sample
	interval time.Duration
	due      time.Duration
}

func (h *history) add(s sample, elapsed time.Duration) {
	if len(h.samples) == maxSamples {
		for i := range maxSamples / 2 {
			h.samples[i] = h.samples[2*i]
		}
		h.samples = slices.Delete(h.samples, maxSamples/2, maxSamples)
		h.interval = elapsed / (maxSamples / 2)
	}
	h.samples = append(h.samples, s)
	h.due = elapsed + max(h.interval, firstInterval)
}

// sampleWhileIdle covers the time between batches, in which a live input is silent but watermarks may move.
// No sample is due while the run is paused, nor after its end.
func (p *Page) sampleWhileIdle(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleInterval):
			p.sampleIfDue()
		}
	}
}

func (p *Page) sampleIfDue() {
	p.mu.Lock()
	isDue := p.gate.elapsed() >= p.history.due
	p.mu.Unlock()
	if isDue {
		p.sample()
	}
}

func (p *Page) sample() {
	p.sampling.Lock()
	defer p.sampling.Unlock()
	now := p.measure(p.latest.refresh().Watermarks)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.add(now, p.gate.elapsed())
}

func (p *Page) measure(watermarks map[string]time.Time) sample {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := sample{Seconds: p.gate.elapsed().Seconds()}
	for _, stream := range p.outline.Streams {
		s.Rows = append(s.Rows, p.rows[stream.Name])
		s.Watermarks = append(s.Watermarks, unix(watermarks[stream.Name]))
	}
	return s
}

func unix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

// samples ends with the present moment.
func (p *Page) samples(*http.Request) ([]sample, error) {
	p.mu.Lock()
	samples := slices.Clone(p.history.samples)
	p.mu.Unlock()
	return append(samples, p.measure(p.latest.get().Watermarks)), nil
}
