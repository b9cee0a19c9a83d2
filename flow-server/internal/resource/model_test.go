package resource_test

import (
	"maps"
	"slices"
)

// model says what a store must do, without locks or counts: an object lives as long as it can be
// reached from a slot or a lease. Its hooks take time, and end when finish is called.
type model struct {
	slots  map[string]*slot
	leases [][]*object
	made   int
	rules  map[string]int // how often each rule decided a command
}

type object struct {
	serial int
	needs  []*object
}

type slot struct {
	known   *proxy // the incarnation
	retired bool
	applied *proxy
	ready   *object
	busy    *object // the object whose hook queue[0] is running
	queue   []*step
}

// step is a command and, once it has one, its answer.
type step struct {
	proxy
	unloads bool
	answer  *status
}

func (m *model) resolve(p proxy) *object {
	if s := m.slots[p.id]; s.ready != nil && s.applied.label == p.label && s.applied.cg == p.cg {
		return s.ready
	}
	return nil
}

func (m *model) resolveAll(proxies []proxy) (objects []*object, all bool) {
	for _, p := range proxies {
		objects = append(objects, m.resolve(p))
	}
	return objects, !slices.Contains(objects, nil)
}

func (m *model) submit(c *step) {
	s := m.slots[c.id]
	s.queue = append(s.queue, c)
	m.proceed(s)
}

func (m *model) proceed(s *slot) {
	for s.busy == nil && len(s.queue) > 0 {
		rule, answer := m.decide(s, s.queue[0])
		m.rules[rule]++
		if s.busy == nil {
			s.queue[0].answer, s.queue = &answer, s.queue[1:]
		}
	}
}

func (m *model) finish(s *slot, succeeds bool) {
	c := s.queue[0]
	c.answer = new(failed)
	if succeeds {
		c.answer, s.applied, s.ready = new(ok), &c.proxy, s.busy
	}
	s.busy, s.queue = nil, s.queue[1:]
	m.proceed(s)
}

// ruleCount is the number of names that decide and build return.
const ruleCount = 19

func (m *model) decide(s *slot, c *step) (rule string, answer status) {
	if c.unloads {
		switch {
		case s.known == nil:
			s.known, s.retired = new(c.next(c.label, 0)), true
			return "tombstone", ok
		case s.known.label == c.label:
			s.retired, s.applied, s.ready = true, nil, nil
			return "retire", ok
		}
		return "unload of another", ok
	}
	switch {
	case s.known != nil && c.ig < s.known.ig:
		return "older incarnation", stale
	case s.known != nil && c.ig == s.known.ig && c.label != s.known.label:
		return "rival incarnation", stale
	case s.known != nil && c.label == s.known.label && s.retired:
		return "retired incarnation", stale
	case s.known == nil || c.ig > s.known.ig:
		s.known, s.retired, s.applied, s.ready = &c.proxy, false, nil, nil
		return m.build(s, c, "new incarnation")
	case s.applied == nil:
		return m.build(s, c, "never loaded")
	case c.cg < s.applied.cg && s.ready != nil:
		return "older configuration", ok
	case c.cg < s.applied.cg:
		return "older configuration, no instance", notReady
	case c.static != s.applied.static:
		return "static conflict", failed
	case c.cg == s.applied.cg && c.dynamic != s.applied.dynamic:
		return "dynamic conflict", failed
	case s.ready == nil:
		return m.build(s, c, "no instance")
	case !slices.Equal(references(c.on...), references(s.applied.on...)):
		return m.build(s, c, "other references")
	}
	for i, d := range c.on {
		if now := m.resolve(d); now != nil && now != s.ready.needs[i] {
			return m.build(s, c, "rebuilt dependency")
		}
	}
	switch {
	case c.cg == s.applied.cg:
		return "repeat", ok
	case c.dynamic == badValue:
		return "bad parameter", failed
	}
	s.busy, s.ready = s.ready, nil
	return "reconfigure", ok
}

func (m *model) build(s *slot, c *step, reason string) (rule string, answer status) {
	needs, all := m.resolveAll(c.on)
	switch {
	case c.dynamic == badValue:
		return "bad parameter", failed
	case !all:
		return "missing dependency", notReady
	}
	m.made++
	s.busy, s.ready = &object{m.made, needs}, nil
	return reason, ok
}

// live returns the sorted serial numbers of the objects that must not have unloaded.
func (m *model) live() []int {
	reached := map[int]bool{}
	pending := slices.Concat(m.leases...)
	for _, s := range m.slots {
		pending = append(pending, s.ready, s.busy)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if o := pending[0]; o != nil {
			reached[o.serial] = true
			pending = append(pending, o.needs...)
		}
	}
	return slices.Sorted(maps.Keys(reached))
}
