package ui

import (
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// statusPatience is how long a request waits for the batch that is under way.
const statusPatience = 200 * time.Millisecond

// latest is the worker's status. The worker gives that only between batches, and the page must
// stay alive through one that is slow or is being retried, and while resources load.
type latest struct {
	worker *worker.Worker
	asking singleflight.Group
	status atomic.Pointer[worker.Status]
}

// refresh waits for the worker, however long that takes.
func (l *latest) refresh() worker.Status {
	status := l.worker.Status()
	l.status.Store(&status)
	return status
}

// get returns an earlier status while the worker is busy.
func (l *latest) get() worker.Status {
	select {
	case <-l.asking.DoChan("", func() (any, error) { return l.refresh(), nil }):
	case <-time.After(statusPatience):
	}
	return *l.status.Load()
}

// at never returns an earlier status for a run that stands still.
func (l *latest) at(now phase) worker.Status {
	if now == paused || now == finished || now == failed {
		return l.refresh()
	}
	return l.get()
}
