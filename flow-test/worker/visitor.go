package worker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// visitor walks the keys of some states. A pass takes no time.
type visitor struct {
	tables    []*Table
	upstream  []*stream
	lastPass  uint64
	requested bool
	done      bool
}

func (w *Worker) planVisitors(f *faults, c *computation) {
	for _, s := range c.visitors {
		settings, v := c.spec.Visitors[s.local], s.visitor
		place := fmt.Sprintf("key visitor %q", s.local)
		v.upstream = c.lookUp(f, place, settings.Upstream)
		cover := func(states []*state, name string) {
			if found := findState(states, name); found == nil {
				f.addf("%s: %s covers %q, which is none of its states", c.place(), place, name)
			} else if c.spec.Joiners[name].KeyOverride != nil {
				f.unmodelled(c.place()+": "+place, "covering a joiner with a key_schema_override")
			} else {
				v.tables = append(v.tables, found.table)
			}
		}
		names := settings.Names
		if names == nil && settings.ExternalNames == nil {
			names = c.spec.InternalStates
		}
		for _, name := range names {
			cover(c.internal, strings.TrimPrefix(name, "/"))
		}
		for _, name := range settings.ExternalNames {
			cover(slices.Concat(c.external, c.joined), name)
		}
	}
}

// nextPass returns when the visitor's period is next over, unless that lies beyond the horizon.
func (w *Worker) nextPass(s *stream) uint64 {
	next := s.visitor.lastPass + max(1, seconds(s.owner.dynamic.Visitors[s.local].Period))
	if s.visitor.done || next > maxTimestamp || w.endedAt != 0 && next > w.endedAt+seconds(w.options.Horizon) {
		return infinity
	}
	return next
}

// takeVisits appends one visit for every key if a pass is due. It reports whether the visitor moved on.
func (w *Worker) takeVisits(visits []*message, s *stream) ([]*message, bool) {
	v, next := s.visitor, w.nextPass(s)
	if v.done && !v.requested {
		return visits, false
	}
	finite := s.owner.dynamic.Visitors[s.local].Finite
	final := finite && w.endedAt != 0 && !slices.ContainsFunc(v.upstream, func(up *stream) bool { return !up.complete })
	if !final && !v.requested && next > w.now {
		v.done = !finite && next == infinity
		return visits, v.done
	}
	v.lastPass, v.requested, v.done = w.now, false, final

	distinct := map[string]*entry{}
	for _, t := range v.tables {
		maps.Copy(distinct, t.entries)
	}
	keys, schema := slices.Collect(maps.Keys(distinct)), s.owner.spec.GroupBy
	sortKeys(keys, positionsIn(schema, schema))
	origin := seqText(w.nextSeq())
	for i, key := range keys {
		id := appendLex(appendID(nil, origin, s), uint64(i))
		visits = append(visits, &message{id: id, stream: s, event: w.now, system: w.now, align: w.now, key: key})
	}
	return visits, true
}
