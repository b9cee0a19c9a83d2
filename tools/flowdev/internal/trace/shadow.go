package trace

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// place is a key of a computation.
type place struct{ computation, key string }

// hold is a key whose state would be different without the traced rows.
type hold struct {
	states []heldState // those that differ
	// first and latest number the traced rows that it has taken.
	first, latest int
	used          bool // some output has come of them
}

// heldState is one state as it is, and as it would be.
type heldState struct {
	table        *worker.Table
	real, shadow []byte
}

func (h *hold) has(table *worker.Table) bool {
	return slices.ContainsFunc(h.states, func(s heldState) bool { return s.table == table })
}

// isEmptyWithout reports whether the key owes all that differs to the traced rows.
func (h *hold) isEmptyWithout() bool {
	return h == nil || !slices.ContainsFunc(h.states, func(s heldState) bool { return s.shadow != nil })
}

func (h *hold) describeRows() string {
	if h.first == h.latest {
		return fmt.Sprintf("#%d", h.first)
	}
	return fmt.Sprintf("traced rows (#%d to #%d)", h.first, h.latest)
}

// shadowRun is what a batch does without the traced rows, for the keys that they concern.
type shadowRun struct {
	outputs map[content]int
	changes map[string][]worker.Change // by key
}

// content is all of an output but its id and its event time.
type content struct {
	parentKey, stream, row string
	trigger                time.Time
}

func contentOf(parentKey string, out worker.Item) content {
	return content{parentKey, out.Stream, string(out.Row), out.Trigger}
}

// takeEqual reports whether the shadow has such an output too. Each counts once.
func (r *shadowRun) takeEqual(parentKey string, out worker.Item) bool {
	c := contentOf(parentKey, out)
	r.outputs[c]--
	return r.outputs[c] >= 0
}

// runShadow returns nil where no state can carry a row over to another input.
func (t *Tracer) runShadow(ctx context.Context, s *step) (*shadowRun, error) {
	if len(s.keys) == 0 || len(t.nodes[s.Computation].States) == 0 {
		return nil, nil //nolint:nilnil // Having no shadow is no fault.
	}
	var inputs []int
	var states []worker.Lookup
	for _, k := range s.keys {
		inputs = append(inputs, k.shadowInputs(s)...)
		if k.before == nil {
			continue
		}
		for _, state := range k.before.states {
			states = append(states, worker.Lookup{Table: state.table, Key: k.key, Value: state.shadow})
		}
	}
	slices.Sort(inputs)
	run := &shadowRun{outputs: map[content]int{}, changes: map[string][]worker.Change{}}
	again, err := s.Rerun(ctx, inputs, states)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// With an empty shadow every output differs, so the trace shows too much rather than too little.
		t.tellUnsure(s.Computation, err)
		return run, nil
	}
	for _, out := range again.Outputs {
		run.outputs[contentOf(again.Inputs[out.Parents[0]].Key, out)]++
	}
	for _, change := range again.Changes {
		run.changes[change.Key] = append(run.changes[change.Key], change)
	}
	return run, nil
}

// shadowInputs returns the key's inputs without the traced messages. A traced timer stays wherever other
// rows have been, since they may have set it too.
func (k *keyStep) shadowInputs(s *step) []int {
	hasOthers := !k.before.isEmptyWithout() || slices.ContainsFunc(k.inputs, func(at int) bool {
		_, traced := s.causes[at]
		return !traced && s.Inputs[at].Kind == worker.MessageItem
	})
	return slices.DeleteFunc(slices.Clone(k.inputs), func(at int) bool {
		_, traced := s.causes[at]
		return traced && (s.Inputs[at].Kind == worker.MessageItem || !hasOthers)
	})
}

// updateHold compares the key's states after the batch with their shadows. One that is gone holds no row.
func (t *Tracer) updateHold(s *step, k *keyStep, shadow *shadowRun) {
	if shadow == nil {
		return
	}
	h := k.rowsSoFar(s)
	stateOf := func(c worker.Change) *heldState {
		if !h.has(c.Table) {
			h.states = append(h.states, heldState{c.Table, c.Before, c.Before})
		}
		return &h.states[slices.IndexFunc(h.states, func(s heldState) bool { return s.table == c.Table })]
	}
	for _, c := range k.changes {
		stateOf(c).real = c.After
	}
	for _, c := range shadow.changes[k.key] {
		stateOf(c).shadow = c.After
	}
	h.states = slices.DeleteFunc(h.states, func(s heldState) bool { return s.real == nil || s.shadow != nil && bytes.Equal(s.real, s.shadow) })
	if len(h.states) == 0 {
		delete(t.holds, place{s.Computation, k.key})
		return
	}
	k.after = h
	t.holds[place{s.Computation, k.key}] = h
}

// rowsSoFar returns a copy of the key's hold, or a new one, with the traced rows and outputs of this batch counted in.
func (k *keyStep) rowsSoFar(s *step) *hold {
	h := &hold{}
	if k.before != nil {
		*h = *k.before
		h.states = slices.Clone(h.states)
	}
	for _, at := range k.inputs {
		if c, traced := s.causes[at]; traced {
			h.latest = max(h.latest, c.row)
			if h.first == 0 || c.row < h.first {
				h.first = c.row
			}
		}
		h.used = h.used || slices.ContainsFunc(s.outputs[at], func(out worker.Item) bool { return out.Kind == worker.MessageItem })
	}
	return h
}
