package worker

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// A source's watermark is the least of its partitions', so a quiet one holds it for ever, unless idle_partitions excuses it.

// excusable returns how many idle partitions of the source do not hold its watermark.
func (s *source) excusable() int {
	idle := s.stream.owner.spec.Watermarks.Idle
	if idle == nil {
		return 0
	}
	total := 0
	for _, p := range s.partitions {
		if s.reads(p) {
			total++
		}
	}
	return int(idle.MaxRatio * float64(total))
}

// isIdle reports whether the partition has had nothing to read for long enough. The rest of a file
// is there to be read, however far the virtual clock jumps between two batches.
func (p *partition) isIdle(idle *spec.IdlePartitions, clock time.Time) bool {
	return p.isEmpty() && !p.backlog && clock.Sub(p.lastRead) >= idle.Duration
}

// quietNotes tells of the queue partitions that have given nothing. Here they end with their input, and on a cluster they do not.
func (w *Worker) quietNotes() (notes []string) {
	for _, s := range w.sources {
		if s.spec.Class != spec.QueueSource || s.spec.Finite || s.stream.floor > 0 {
			continue
		}
		var quiet []int
		for _, p := range s.partitions {
			if s.reads(p) && p.isEmpty() && p.latest == 0 && p.watermark(&s.stream.owner.spec.Watermarks) == 0 {
				quiet = append(quiet, p.index)
			}
		}
		if len(quiet) <= s.excusable() {
			continue
		}
		if at := slices.IndexFunc(w.streams, s.holdsTimersOf); at >= 0 {
			notes = append(notes, fmt.Sprintf("partition %d of source %q has given no message. On a cluster no timer of %q fires until it does; "+
				"if it can be quiet there, excuse it with flow.IdleAfter, or idle_partitions with max_ratio = 1.0", quiet[0], s.Name, w.streams[at].name))
		}
	}
	return notes
}

// holdsTimersOf reports whether a stream has timers that wait for the source's event watermark.
func (s *source) holdsTimersOf(t *stream) bool {
	if t.timers == nil || t.timers.spec.TimeType != spec.EventTime || t.owner.stats.TimersSet == 0 {
		return false
	}
	watched := t.owner.lookUp(order.Keys(t.timers.spec.Watched))
	return slices.Contains(order.ByDependency(watched, (*stream).otherParents), s.stream)
}
