package batch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// fanOut shares the keys of a batch among several lanes.
type fanOut struct {
	byKey  chains
	firsts []int32      // each key's first input
	taken  atomic.Int32 // how many keys the lanes have taken
	cancel context.CancelFunc

	once sync.Once
	err  error // the first failure
}

var lanes = sync.Pool{New: func() any { return new(lane) }}

// runConcurrently runs different keys at once. Their outputs wait in the lanes' drafts, and are
// written in the order of a serial run.
func (b *batch) runConcurrently(ctx context.Context) error {
	if len(b.origins) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := b.newFanOut(cancel)
	all := make([]*lane, min(b.plan.Concurrency, len(f.firsts)))
	for n := range all {
		all[n] = lanes.Get().(*lane)
		all[n].open(ctx, b)
	}
	var running sync.WaitGroup
	defer func() {
		running.Wait() // a handler may have exited this goroutine
		releaseLanes(all)
	}()
	for _, l := range all[1:] {
		running.Go(func() { f.work(l) })
	}
	f.work(all[0])
	running.Wait()
	if f.err != nil {
		return f.err
	}
	return b.commitOutcomes(0, int32(len(b.origins)))
}

func (b *batch) newFanOut(cancel context.CancelFunc) *fanOut {
	f := &fanOut{firsts: make([]int32, 0, b.keys.len()), cancel: cancel}
	f.byKey.reset(len(b.keyOf), b.keys.len())
	for i, key := range b.keyOf {
		f.byKey.link(int32(i), int(key))
		if !f.byKey.follows[i] {
			f.firsts = append(f.firsts, int32(i))
		}
	}
	return f
}

func releaseLanes(all []*lane) {
	for _, l := range all {
		keep := l.pooling.Keep(len(l.draft.Bytes) + len(l.row) + len(l.encoded))
		l.close()
		if keep {
			lanes.Put(l)
		}
	}
}

func (f *fanOut) work(l *lane) {
	host.Run(func() error { return f.runKeys(l) }, func(err error, _ bool) {
		if err != nil {
			f.once.Do(func() { f.err = err })
			f.cancel()
		}
	})
}

// runKeys runs the keys that no other lane has taken.
func (f *fanOut) runKeys(l *lane) error {
	for key := f.taken.Add(1) - 1; int(key) < len(f.firsts); key = f.taken.Add(1) - 1 {
		for i := range f.byKey.from(f.firsts[key]) {
			if _, err := l.dispatch(i, i+1); err != nil {
				return err
			}
		}
		if err := l.settleKeysOf(f.firsts[key : key+1]); err != nil {
			return err
		}
	}
	return nil
}
