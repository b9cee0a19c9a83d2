package job

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// fanOut shares the keys of a batch among several lanes.
type fanOut struct {
	byKey  chains
	firsts []int32 // each key's first input
	taken  atomic.Int32
	cancel context.CancelFunc

	once sync.Once
	err  error
}

var lanes = sync.Pool{New: func() any { return new(lane) }}

// runConcurrently runs different keys at once. Their outputs wait in the lanes' drafts, and are
// written in the order of a serial run.
func (b *batch) runConcurrently(ctx context.Context) error {
	inputs := len(b.request.Inputs)
	if inputs == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &fanOut{firsts: make([]int32, 0, b.keys.len()), cancel: cancel}
	f.byKey.reset(inputs, b.keys.len())
	for i := range int32(inputs) {
		if f.byKey.link(i, int(b.keyOf[i])); !f.byKey.follows[i] {
			f.firsts = append(f.firsts, i)
		}
	}

	all := make([]*lane, min(b.job.concurrency, len(f.firsts)))
	for n := range all {
		all[n] = lanes.Get().(*lane)
		all[n].open(ctx, b)
	}
	var running sync.WaitGroup
	defer func() {
		running.Wait()
		for _, l := range all {
			keep := l.pooling.Keep(len(l.draft.Bytes) + len(l.row) + len(l.encoded))
			if l.close(); keep {
				lanes.Put(l)
			}
		}
	}()
	for _, l := range all[1:] {
		running.Go(func() { f.work(l) })
	}
	f.work(all[0])
	running.Wait()
	if f.err != nil {
		return f.err
	}
	return b.commitOutcomes()
}

func (f *fanOut) work(l *lane) {
	host.Run(func() error { return f.runKeys(l) }, func(err error, _ bool) {
		if err != nil {
			f.once.Do(func() { f.err = err })
			f.cancel()
		}
	})
}

// runKeys runs the keys that no other lane has taken. Keys are numbered in the order of their first inputs.
func (f *fanOut) runKeys(l *lane) error {
	for key := f.taken.Add(1) - 1; int(key) < len(f.firsts); key = f.taken.Add(1) - 1 {
		for i := range f.byKey.from(f.firsts[key]) {
			if err := l.dispatch(i); err != nil {
				return err
			}
		}
		if !l.job.undoes {
			continue
		}
		if err := l.settle(key); err != nil {
			return err
		}
	}
	return nil
}
