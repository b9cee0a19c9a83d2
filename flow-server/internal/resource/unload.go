package resource

import (
	"context"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// An Unload runs on a goroutine of its own, and others wait for it only so long. A quick one thus
// keeps its place in the order of events, and one that hangs stops nothing.
const (
	// answerWait is how long the batch or the command that let go last delays its answer.
	answerWait = 250 * time.Millisecond
	// slowUnload is how long after its start an Unload holds up the next Load of its id, which may
	// need the same file or port. It leaves that Load most of the worker's 10 s call.
	slowUnload = 2 * time.Second
)

// unload is the run of one instance's Unload, and of those of the dependencies that only it held.
type unload struct {
	began time.Time
	done  chan struct{}
}

// holds are instances whose count of holders includes this list.
type holds []*instance

// release lets go of the instances, and waits briefly for those that then unload.
func (h holds) release(metadata driver.Metadata) {
	started := h.drop(metadata)
	if len(started) == 0 {
		return
	}
	timeout := time.After(answerWait)
	for _, u := range started {
		select {
		case <-u.done:
		case <-timeout:
			return
		}
	}
}

// drop lets go of the instances, and starts to unload those that had no other holder.
func (h holds) drop(metadata driver.Metadata) (started []*unload) {
	for _, held := range h {
		if held.holders.Add(-1) == 0 && !held.finished.Swap(true) {
			started = append(started, held.startUnload(metadata))
		}
	}
	return started
}

// retire gives up the hold of the publication or the command, after which no new one can begin.
func (i *instance) retire(metadata driver.Metadata) {
	i.enter(draining)
	holds{i}.release(metadata)
}

func (i *instance) startUnload(metadata driver.Metadata) *unload {
	s := i.store
	u := &unload{began: time.Now(), done: make(chan struct{})}
	s.find(i.id).lastUnload.Store(u)
	i.enter(unloading)
	go func() {
		defer s.work.Done()
		defer close(u.done)
		i.runUnload(metadata)
		if key, ok := i.identify(reflect.ValueOf(i.value)); ok {
			s.objects.Delete(key)
		}
		s.live.Delete(i)
		for _, next := range i.dependencies.drop(metadata) {
			<-next.done
		}
	}()
	return u
}

func (i *instance) runUnload(metadata driver.Metadata) {
	if i.value == nil || i.class.Unload == nil {
		return
	}
	warning := time.AfterFunc(slowUnload, func() {
		i.logger().Warn("Unload has not returned; only the unloading of its dependencies waits for it", "after", slowUnload)
	})
	defer warning.Stop()
	err := i.run(i.store.unloadContext(), "unload", metadata, func(ctx context.Context) error { return i.class.Unload(ctx, i.value) })
	if err != nil {
		i.store.report(i.id, err)
	}
}

// awaitUnload gives the entry's latest unload time to end before a new instance loads.
func (e *entry) awaitUnload() error {
	if u := e.lastUnload.Load(); u != nil {
		select {
		case <-u.done:
		case <-time.After(slowUnload - time.Since(u.began)):
		case <-e.store.serving.Done():
		}
	}
	return context.Cause(e.store.serving)
}
