package job

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// outcome is the items that an input's call left in a lane's draft.
type outcome struct {
	lane       *lane
	start, end int
}

// fanOut shares the keys of a batch among several lanes.
type fanOut struct {
	byKey    chains
	firsts   []int32 // each key's first input
	taken    atomic.Int64
	outcomes []outcome // for each input
	cancel   context.CancelFunc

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
	f := &fanOut{outcomes: make([]outcome, inputs), firsts: make([]int32, 0, b.keys.len()), cancel: cancel}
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
			keep := l.pooling.Keep(len(l.draft.Bytes) + len(l.row))
			if l.close(); keep {
				lanes.Put(l)
			}
		}
	}()
	f.taken.Store(1) // the first key is this goroutine's, so that it has work to measure
	for _, l := range all[1:] {
		running.Go(func() { f.work(l, f.taken.Add(1)-1) })
	}
	before := threadCPU()
	f.work(all[0], 0)
	spent := threadCPU() - before
	running.Wait()
	if f.err != nil {
		return f.err
	}
	// Measuring every lane would pin a thread to each, so this one stands for all.
	b.otherCPU = spent * time.Duration(inputs-all[0].handled) / time.Duration(all[0].handled)

	for _, o := range f.outcomes {
		if err := o.lane.commit(o.lane.draft.Items[o.start:o.end]); err != nil {
			return err
		}
	}
	return nil
}

func (f *fanOut) work(l *lane, key int64) {
	host.Run(func() error { return f.runKeys(l, key) }, func(err error, _ bool) {
		if err != nil {
			f.once.Do(func() { f.err = err })
			f.cancel()
		}
	})
}

func (f *fanOut) runKeys(l *lane, key int64) error {
	for ; key < int64(len(f.firsts)); key = f.taken.Add(1) - 1 {
		for i, more := f.firsts[key], true; more; i, more = f.byKey.next[i], f.byKey.next[i] != 0 {
			start := len(l.draft.Items)
			if err := l.dispatch(i); err != nil {
				return err
			}
			f.outcomes[i] = outcome{l, start, len(l.draft.Items)}
		}
	}
	return nil
}
