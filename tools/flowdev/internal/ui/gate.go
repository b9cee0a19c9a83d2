package ui

import (
	"context"
	"math"
	"sync"
	"time"
)

const never = math.MaxInt64

// gate holds the run between two batches. It also measures the time for which the run was not held.
type gate struct {
	opened chan struct{} // has a value after stopAt has risen

	mu      sync.Mutex
	batches int64 // that have run
	stopAt  int64 // The run is held once this many batches have run.
	ran     time.Duration
	since   time.Time // when the run was last let through, or zero while it is held
}

func newGate(paused bool) *gate {
	g := &gate{opened: make(chan struct{}, 1), stopAt: never}
	if paused {
		g.stopAt = 0
	}
	return g
}

// pause holds the run after the batch that is under way, or else after the next.
func (g *gate) pause() {
	g.change(func() { g.stopAt = min(g.stopAt, g.batches+1) })
}

// step lets one more batch through, and pauses a run that is not paused.
func (g *gate) step() {
	g.change(func() {
		if g.stopAt == never {
			g.stopAt = g.batches
		}
		g.stopAt++
	})
}

func (g *gate) resume() {
	g.change(func() { g.stopAt = never })
}

func (g *gate) change(apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	apply()
	select {
	case g.opened <- struct{}{}:
	default:
	}
}

func (g *gate) countBatch() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.batches++
}

// wait returns when a batch may run.
func (g *gate) wait(ctx context.Context, onPause func() error) error {
	for !g.pass() {
		g.stopClock()
		if err := onPause(); err != nil {
			return err
		}
		select {
		case <-g.opened:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// pass reports whether a batch may run, and if so starts the clock.
func (g *gate) pass() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	isOpen := g.batches < g.stopAt
	if isOpen && g.since.IsZero() {
		g.since = time.Now()
	}
	return isOpen
}

func (g *gate) stopClock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.since.IsZero() {
		g.ran, g.since = g.ran+time.Since(g.since), time.Time{}
	}
}

// elapsed returns for how long the run has run.
func (g *gate) elapsed() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.since.IsZero() {
		return g.ran
	}
	return g.ran + time.Since(g.since)
}

func (g *gate) phase() phase {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.stopAt == never:
		return running
	case g.batches < g.stopAt:
		return pausing
	}
	return paused
}
