package worker

import (
	"maps"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// visitor walks the keys of some states. A pass takes no time.
type visitor struct {
	tables    []*Table
	upstream  []*stream
	lastPass  time.Time
	requested bool
	done      bool
}

func (c *computation) planVisitors() {
	for _, s := range c.visitors {
		settings, v := c.spec.Visitors[s.local], s.visitor
		v.upstream = c.lookUp(settings.Upstream)
		coversAll := settings.Names == nil && settings.ExternalNames == nil
		for _, state := range c.internal {
			if coversAll || slices.Contains(settings.Names, "/"+state.name) {
				v.tables = append(v.tables, state.table)
			}
		}
		for _, name := range settings.ExternalNames {
			v.tables = append(v.tables, findState(slices.Concat(c.external, c.joined), name).table)
		}
	}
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
func (w *Worker) takeVisits(visits []*message, s *stream) ([]*message, bool) {
	v, next := s.visitor, w.nextPass(s)
	if v.done && !v.requested {
		return visits, false
	}
	finite := s.owner.dynamic.Visitors[s.local].Finite
	final := finite && !w.endedAt.IsZero() && !slices.ContainsFunc(v.upstream, func(up *stream) bool { return !up.complete })
	if !final && !v.requested && next.After(w.instant()) {
		v.done = !finite && next.Equal(never)
		return visits, v.done
	}
	v.lastPass, v.requested, v.done = w.instant(), false, final

	distinct := map[string]*entry{}
	for _, t := range v.tables {
		maps.Copy(distinct, t.entries)
	}
	keys, schema := slices.Collect(maps.Keys(distinct)), s.owner.spec.GroupBy
	rowkey.Sort(keys, rowkey.Positions(schema, schema))
	origin := seqText(w.nextSeq())
	for i, key := range keys {
		id := appendLex(appendID(nil, origin, s), uint64(i))
		visits = append(visits, &message{id: id, stream: s, event: w.now, system: w.now, align: w.now, key: key})
	}
	return visits, true
}
