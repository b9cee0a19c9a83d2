// Package sampler keeps a resource's gauges current, since a scrape calls no user code.
package sampler

import "time"

// Sampler is a goroutine that takes a sample every second.
type Sampler struct{ stop, done chan struct{} }

// Start takes the first sample before it returns.
func Start(sample func()) *Sampler {
	s := &Sampler{stop: make(chan struct{}), done: make(chan struct{})}
	sample()
	go func() {
		defer close(s.done)
		ticks := time.Tick(time.Second)
		for {
			select {
			case <-ticks:
				sample()
			case <-s.stop:
				return
			}
		}
	}()
	return s
}

// Stop returns after the last sample. Call it once. It does nothing for nil.
func (s *Sampler) Stop() {
	if s != nil {
		close(s.stop)
		<-s.done
	}
}
