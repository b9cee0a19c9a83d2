package ui

import (
	"bytes"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/worker"
)

const (
	// keptBytes bounds the batches that are kept. The latest one is kept whatever its size.
	keptBytes = 32 << 20
	// These are about what an item, a change or a lookup, and a batch take besides their bytes.
	itemOverhead, valueOverhead, batchOverhead = 200, 96, 256
	parentBytes                                = 8

	// A stream's latest rows outlast their batches, so that a busy stream does not empty a quiet one.
	tailRows     = 50
	tailRowBytes = 16 << 10
)

// batch is a copy of a batch of the worker. It never changes once it is among the recent ones.
type batch struct {
	number      int64
	computation string
	// items holds the inputs, the outputs and the skipped messages, in that order.
	items                    []worker.Item
	inputs, outputs, skipped []worker.Item
	changes                  []worker.Change
	err                      error
	culprit                  int // the position of the input at fault, or -1
	size                     int
}

// place is where an item stands in a batch.
type place struct {
	batch *batch
	index int
}

func (at place) item() *worker.Item { return &at.batch.items[at.index] }

func (at place) isOutput() bool {
	return at.index >= len(at.batch.inputs) && at.index < len(at.batch.inputs)+len(at.batch.outputs)
}

// keep copies rows and keys too, since each would otherwise hold on to a buffer of unknown size.
func keep(b *worker.Batch) *batch {
	kept := &batch{computation: b.Computation, changes: b.Changes, err: b.Err, culprit: -1, size: batchOverhead}
	kept.items = slices.Concat(b.Inputs, b.Outputs, b.Skipped)
	outputsAt, skippedAt := len(b.Inputs), len(b.Inputs)+len(b.Outputs)
	kept.inputs, kept.outputs, kept.skipped = kept.items[:outputsAt], kept.items[outputsAt:skippedAt], kept.items[skippedAt:]
	for i := range kept.items {
		item := &kept.items[i]
		item.Row, item.Key = bytes.Clone(item.Row), strings.Clone(item.Key)
		kept.size += itemOverhead + len(item.ID) + len(item.Row) + len(item.Key)
		if i == 0 || !slices.Equal(item.Parents, kept.items[i-1].Parents) {
			kept.size += parentBytes * len(item.Parents) // Neighbours share theirs.
		}
		for _, found := range item.Lookups {
			kept.size += valueOverhead + len(found.Key) + len(found.Value)
		}
	}
	for _, c := range b.Changes {
		kept.size += valueOverhead + len(c.Key) + len(c.Before) + len(c.After)
	}
	if b.Culprit != nil {
		kept.culprit = slices.IndexFunc(kept.inputs, func(in worker.Item) bool { return isSame(&in, b.Culprit) })
	}
	return kept
}

// isSame knows a timer by its key and trigger, since timers that share those are merged.
func isSame(a, b *worker.Item) bool {
	if a.Kind == worker.TimerItem {
		return a.Trigger.Equal(b.Trigger) && a.Key == b.Key && a.Stream == b.Stream
	}
	return a.ID == b.ID && a.Stream == b.Stream
}

// recent holds the latest batches.
type recent struct {
	batches []*batch // oldest first
	count   int64    // of all that were ever added
	size    int
	tails   map[string][]worker.Item // by stream, the latest rows of the batches that were dropped
}

// add numbers a batch, and drops old ones. introduces says whether an item counts as a row of its stream.
func (r *recent) add(b *batch, introduces func(place) bool) {
	r.count++
	b.number = r.count
	r.batches = append(r.batches, b)
	r.size += b.size
	for r.size > keptBytes && len(r.batches) > 1 {
		oldest := r.batches[0]
		r.batches[0] = nil
		r.batches = r.batches[1:]
		r.size -= oldest.size
		r.addToTails(oldest, introduces)
	}
}

func (r *recent) addToTails(b *batch, introduces func(place) bool) {
	if r.tails == nil {
		r.tails = map[string][]worker.Item{}
	}
	for i, item := range b.items {
		if len(item.Row)+len(item.Key) > tailRowBytes || !introduces(place{b, i}) {
			continue
		}
		tail := r.tails[item.Stream]
		if len(tail) == 2*tailRows {
			tail = slices.Delete(tail, 0, tailRows)
		}
		item.Parents, item.Lookups = nil, nil
		r.tails[item.Stream] = append(tail, item)
	}
}

// window is the batches that were kept at one moment, oldest first. It can be searched without a lock.
type window []*batch

func (p *Page) window() window {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.recent.batches)
}

// before returns the batches that ran before one of the window's, and after those that ran after it.
func (w window) before(b *batch) window { return w[:b.number-w[0].number] }
func (w window) after(b *batch) window  { return w[b.number-w[0].number+1:] }

// introduces reports whether this is where an item is first seen. That is as an output, unless
// it comes from outside, or from a key visitor.
func (p *Page) introduces(at place) bool {
	if at.isOutput() {
		return true
	}
	item := at.item()
	if item.Kind != worker.MessageItem {
		return item.Kind == worker.VisitItem
	}
	stream := p.streams[item.Stream]
	return stream.IsSource || stream.Writer == "" && stream.Readers[0] == at.batch.computation
}
