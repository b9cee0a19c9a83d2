package worker

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// visitor walks the keys of some states. A pass takes no time.
type visitor struct {
	lastPass  time.Time
	requested bool
	done      bool
	// visitedAtEnd counts the visits after all input had ended.
	visitedAtEnd int
	// sweep is nil unless the visitor is the SDK's own.
	sweep *sweep
}

func newVisitor(name string, now time.Time) *visitor {
	v := &visitor{lastPass: now}
	if strings.HasPrefix(name, sdkPrefix) {
		v.sweep = new(sweep)
	}
	return v
}

// visitedStates returns the tables of the states that a visitor covers.
func (c *computation) visitedStates(settings spec.Visitor) (tables []*Table) {
	coversAll := settings.Names == nil && settings.ExternalNames == nil
	for _, s := range c.internal {
		if coversAll || slices.Contains(settings.Names, "/"+s.name) {
			tables = append(tables, s.table)
		}
	}
	for _, s := range c.external {
		if coversAll || slices.Contains(settings.ExternalNames, s.name) {
			tables = append(tables, s.table)
		}
	}
	for _, s := range c.joined {
		// A joiner that only looks rows up cannot list its keys.
		if slices.Contains(settings.ExternalNames, s.name) && c.spec.Joiners[s.name].Class != spec.SimpleJoiner {
			tables = append(tables, s.table)
		}
	}
	return tables
}

// visitedKeys returns in order the keys of those states.
func (c *computation) visitedKeys(settings spec.Visitor) []string {
	var keys []string
	seen := map[*keyspace]bool{}
	for _, t := range c.visitedStates(settings) {
		if !seen[t.keyspace] {
			seen[t.keyspace] = true
			keys = slices.AppendSeq(slices.Grow(keys, len(t.keyspace.entries)), maps.Keys(t.keyspace.entries))
		}
	}
	return slices.Compact(rowkey.Sorted(keys, rowkey.Positions(c.spec.GroupBy, c.spec.GroupBy)))
}

// nextPass returns when the visitor's period is next over, or never if that lies beyond the horizon.
// A period counts as at least a second, since passes within one would have the same times.
func (w *Worker) nextPass(s *stream) time.Time {
	next := s.visitor.lastPass.Add(max(time.Second, s.owner.dynamic.Visitors[s.local].Period))
	if s.visitor.done || !w.endedAt.IsZero() && next.After(w.endedAt.Add(w.options.Horizon)) {
		return never
	}
	return earliest(next, never)
}

// takeVisits appends one visit for every key if a pass is due. It reports whether the visitor moved on.
func (w *Worker) takeVisits(visits []message, s *stream) ([]message, bool) {
	v, next := s.visitor, w.nextPass(s)
	if v.done && !v.requested {
		return visits, false
	}
	c := s.owner
	settings, finite := c.spec.Visitors[s.local], c.dynamic.Visitors[s.local].Finite
	final := finite && !w.endedAt.IsZero() && !slices.ContainsFunc(c.lookUp(settings.Upstream), func(up *stream) bool { return !up.complete })
	due := !next.After(w.clock)
	if v.sweep != nil {
		due = v.sweep.isDue(s, due)
	}
	if !final && !v.requested && !due {
		v.done = !finite && next.Equal(never)
		return visits, v.done
	}
	v.lastPass, v.requested, v.done = w.clock, false, final

	prefix := appendID(nil, seqText(w.nextSeq()), s)
	keys := c.visitedKeys(settings)
	if !w.endedAt.IsZero() {
		v.visitedAtEnd += len(keys)
	}
	ids := make([]byte, 0, len(keys)*len(appendLex(prefix, uint64(len(keys)))))
	visits = slices.Grow(visits, len(keys))
	for i, key := range keys {
		start := len(ids)
		ids = appendLex(append(ids, prefix...), uint64(i))
		visits = append(visits, message{id: ids[start:], stream: s, event: w.now(), system: w.now(), align: w.now(), key: key})
	}
	return visits, true
}
