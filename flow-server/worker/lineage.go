package worker

import (
	"bytes"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
)

// lineage is what the parents of a group give to an item of one stream. It is worked out once for
// the group, which may have as many outputs as it has parents.
type lineage struct {
	stream *stream
	kept   []int  // the parents that streams_dependency lets the item derive from, as positions in the batch
	event  uint64 // their earliest event time
	family int32  // where kept is among the batch's families, or -1

	// For a timer stream.
	otherKey int // the first of kept whose key is not that of kept[0], or -1
	fired    firedTimers

	// For a swift output with several parents; origin is nil until one needs it.
	origin        []byte
	system, align uint64
}

// lineageOf returns the lineage of the current group's items of stream s. It is valid until the next call.
func (d *deriver) lineageOf(s *stream) *lineage {
	for i := range d.lineages {
		if d.lineages[i].stream == s {
			return &d.lineages[i]
		}
	}
	// The next element still has the list of an earlier group, which saves allocating one.
	d.lineages = slices.Grow(d.lineages, 1)[:len(d.lineages)+1]
	l := &d.lineages[len(d.lineages)-1]
	*l = lineage{stream: s, kept: l.kept[:0], event: infinity, otherKey: -1, family: -1}
	for _, at := range d.parents {
		if slices.Contains(s.parents, d.inputs[at].stream) {
			l.add(d.inputs, at)
		}
	}
	return l
}

func (l *lineage) add(inputs []input, at int) {
	parent := inputs[at]
	l.kept = append(l.kept, at)
	l.event = min(l.event, parent.event)
	if l.stream.timers == nil {
		return
	}
	if l.otherKey < 0 && parent.key != inputs[l.kept[0]].key {
		l.otherKey = at
	}
	if parent.stream == l.stream {
		l.fired.add(parent.message)
	}
}

// merge works out the times of an output with several parents, and the origin that its id starts with.
func (l *lineage) merge(inputs []input) {
	if l.origin != nil {
		return
	}
	var all []byte
	least := inputs[l.kept[0]].id
	l.align = infinity
	for _, at := range l.kept {
		parent := inputs[at]
		l.system, l.align = max(l.system, parent.system), min(l.align, parent.align)
		all = appendBytes(all, pbtag.MessageMessageID, parent.id)
		if bytes.Compare(parent.id, least) < 0 {
			least = parent.id
		}
	}
	l.origin = appendDigest(append(bytes.Clone(least), '-'), all)
}
