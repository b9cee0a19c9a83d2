// Package trace follows chosen rows through a running pipeline, and tells what comes of them.
//
// A row is chosen by a column's value (match.go). An output derives from it if the response names it as a parent,
// and so on from there. But a row may also wait in a state, and shape the output of a later timer or message.
// No response says so, and states are opaque. So for each key whose state a traced row has changed, the tracer keeps
// that state as it would be without the row, and has the key's later batches run once more on it (shadow.go).
// The outputs that differ derive from the row, and the trail ends when the two states agree again.
//
// The tracer forgets a message or a timer once it has been processed, so it never holds more than the pipeline does.
package trace

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/show"
)

// Tracer follows the rows of one run.
type Tracer struct {
	story
	conditions []*condition
	matchers   map[string]*matcher // by stream
	nodes      map[string]worker.Node
	writers    map[*worker.Table]string

	rows     int // numbered so far
	messages map[string]*inFlight
	timers   map[timerName]int // the row that set each
	holds    map[place]*hold
}

// inFlight is a traced message that some computations have yet to take.
type inFlight struct{ number, readers int }

// timerName has a key and a trigger where the worker merges equal timers, and an id elsewhere.
type timerName struct {
	stream, key, id string
	trigger         time.Time
}

// New returns a Tracer that writes to out. A row is chosen if it meets any of the conditions, whose texts are COLUMN=VALUE.
// The function nameOf gives the name to show for a computation.
func New(outline worker.Outline, texts []string, nameOf func(string) string, out io.Writer) (*Tracer, error) {
	t := &Tracer{
		story:    story{out: out, show: show.New(outline), nameOf: nameOf, streams: map[string]worker.Stream{}},
		matchers: map[string]*matcher{}, nodes: map[string]worker.Node{}, writers: map[*worker.Table]string{},
		messages: map[string]*inFlight{}, timers: map[timerName]int{}, holds: map[place]*hold{},
	}
	for _, text := range texts {
		if err := t.addCondition(outline.Streams, text); err != nil {
			return nil, fmt.Errorf("--trace %s: %w", text, err)
		}
	}
	for _, s := range outline.Streams {
		t.streams[s.Name] = s
	}
	for _, node := range outline.Nodes {
		t.nodes[node.Name] = node
		for _, table := range node.States {
			t.writers[table] = node.Name
		}
	}
	return t, nil
}

// step is what the tracer has worked out about one batch.
type step struct {
	*worker.Batch
	// causes has, by position, the traced row that an input is, that set it, or that it finds in a joined table.
	causes map[int]cause
	// keys are those with such an input or with a hold, in the order of their first inputs.
	keys  []*keyStep
	byKey map[string]*keyStep
	// outputs has the traced ones, by the position of the input to tell them under.
	outputs map[int][]worker.Item
}

// cause is why an input is traced.
type cause struct {
	row    int
	isNew  bool // it is read from outside just now
	joined bool // the row is not the input, but is in a table that the input looks up
}

// keyStep is one key's part of a batch.
type keyStep struct {
	key     string
	inputs  []int
	changes []worker.Change
	// before and after are the key's holds around the batch, or nil.
	before, after *hold
}

// Observe takes the run's next batch, from within OnBatch.
func (t *Tracer) Observe(ctx context.Context, b *worker.Batch) error {
	defer t.flush()
	for _, item := range b.Skipped {
		if c, traced := t.take(item); traced {
			t.tellSkipped(b.Computation, item, c)
		}
	}
	s := t.newStep(b)
	if b.Err != nil {
		t.tellFailure(s)
		return nil
	}
	shadow, err := t.runShadow(ctx, s)
	if err != nil {
		return err
	}
	t.findOutputs(s, shadow)
	for _, k := range s.keys {
		t.updateHold(s, k, shadow)
		t.followKey(s, k)
	}
	t.matchOutputs(s)
	return nil
}

func (t *Tracer) newStep(b *worker.Batch) *step {
	s := &step{Batch: b, causes: map[int]cause{}, byKey: map[string]*keyStep{}, outputs: map[int][]worker.Item{}}
	for i, in := range b.Inputs {
		c, traced := t.take(in)
		if traced {
			s.causes[i] = c
		}
		held := t.holds[place{b.Computation, in.Key}]
		if (traced || held != nil) && s.byKey[in.Key] == nil {
			s.byKey[in.Key] = &keyStep{key: in.Key, before: held}
			s.keys = append(s.keys, s.byKey[in.Key])
		}
	}
	for i, in := range b.Inputs {
		if k := s.byKey[in.Key]; k != nil {
			k.inputs = append(k.inputs, i)
		}
	}
	for _, change := range b.Changes {
		if k := s.byKey[change.Key]; k != nil {
			k.changes = append(k.changes, change)
		}
	}
	return s
}

// take reports whether an input is traced, and forgets it if no other computation awaits it.
func (t *Tracer) take(in worker.Item) (cause, bool) {
	if m := t.messages[in.ID]; m != nil {
		m.readers--
		if m.readers == 0 {
			delete(t.messages, in.ID)
		}
		return cause{row: m.number}, true
	}
	if in.Kind == worker.TimerItem {
		if row, traced := t.timers[t.nameTimer(in)]; traced {
			delete(t.timers, t.nameTimer(in))
			return cause{row: row}, true
		}
	}
	if m := t.matchers[in.Stream]; m != nil && m.fromOutside && m.matches(in.Row) {
		return cause{row: t.number(in, len(t.streams[in.Stream].Readers)-1), isNew: true}, true
	}
	for _, found := range in.Lookups {
		if h := t.holds[place{t.writers[found.Table], found.Key}]; h != nil && h.has(found.Table) {
			h.used = true
			return cause{row: h.latest, joined: true}, true
		}
	}
	return cause{}, false
}

// number gives a message the next number, and remembers it for its readers.
func (t *Tracer) number(message worker.Item, readers int) int {
	t.rows++
	t.await(message, t.rows, readers)
	return t.rows
}

func (t *Tracer) await(message worker.Item, number, readers int) {
	if readers > 0 {
		t.messages[message.ID] = &inFlight{number, readers}
	}
}

func (t *Tracer) nameTimer(timer worker.Item) timerName {
	if t.streams[timer.Stream].Deduplicates {
		return timerName{stream: timer.Stream, key: timer.Key, trigger: timer.Trigger}
	}
	return timerName{stream: timer.Stream, id: timer.ID}
}

// wakesOperator reports whether an item is a timer of the SDK's operators. One wakes a key for whatever is due,
// and sets the next, so its being a parent says nothing about which rows an output has.
func wakesOperator(item worker.Item) bool {
	return item.Kind == worker.TimerItem && isOfSDK(item.Stream)
}

// isOfSDK reports whether a timer stream or a state is part of the operators' bookkeeping.
func isOfSDK(name string) bool { return strings.Contains(name, "/flowgo_") }

// findOutputs picks the outputs that have a traced parent, or that the batch would not have had without the traced rows.
func (t *Tracer) findOutputs(s *step, shadow *shadowRun) {
	if len(s.keys) == 0 {
		return
	}
	var family []int
	var parent int
	var isTraced, isConcerned bool
	for _, out := range s.Outputs {
		// A large group's outputs share their parents, which are searched once.
		if len(family) == 0 || &family[0] != &out.Parents[0] {
			family = out.Parents
			parent, isTraced, isConcerned = s.chooseParent(family)
		}
		if wakesOperator(out) || out.Hidden {
			continue
		}
		if isTraced || isConcerned && shadow != nil && !shadow.takeEqual(s.Inputs[parent].Key, out) {
			s.outputs[parent] = append(s.outputs[parent], out)
		}
	}
}

// chooseParent returns the last parent that is traced, or else the first whose key the trace concerns.
func (s *step) chooseParent(parents []int) (parent int, isTraced, isConcerned bool) {
	for _, at := range slices.Backward(parents) {
		if _, traced := s.causes[at]; traced {
			return at, true, true
		}
		if s.byKey[s.Inputs[at].Key] != nil {
			parent, isConcerned = at, true
		}
	}
	return parent, false, isConcerned
}

// followKey tells one key's part of a batch, and goes on to trace its outputs.
func (t *Tracer) followKey(s *step, k *keyStep) {
	told, rows := false, k.rowsSoFar(s)
	for _, at := range k.inputs {
		c, traced := s.causes[at]
		outputs := s.outputs[at]
		switch {
		case c.isNew && t.isPlainRead(s, k, at):
			t.tellRead(outputs[0], c.row)
			t.await(outputs[0], c.row, len(t.streams[outputs[0].Stream].Readers))
			continue
		case traced:
			t.tellInput(s, at, c)
		case len(outputs) > 0:
			c.row = rows.latest
			t.tellBystander(s, at, rows)
		default:
			continue
		}
		told = true
		for _, out := range outputs {
			t.followOutput(out, c.row)
		}
		if traced && len(outputs) == 0 {
			t.tellDeadEnd(s.Inputs[at], k)
		}
	}
	t.tellState(s, k, rows, told)
}

// isPlainRead reports whether a source only passes a row on, which needs no line of its own.
func (t *Tracer) isPlainRead(s *step, k *keyStep, at int) bool {
	in, outputs := s.Inputs[at], s.outputs[at]
	return t.streams[in.Stream].IsSource && len(k.changes) == 0 && len(outputs) == 1 && t.show.Row(in) == t.show.Row(outputs[0])
}

func (t *Tracer) followOutput(out worker.Item, parentRow int) {
	if out.Kind == worker.TimerItem {
		t.timers[t.nameTimer(out)] = parentRow
		t.tellTimer(out)
		return
	}
	t.tellOutput(out, t.number(out, len(t.streams[out.Stream].Readers)))
}

// matchOutputs starts trails at inner streams, for a column that no source has.
func (t *Tracer) matchOutputs(s *step) {
	traced := map[string]bool{}
	for _, outputs := range s.outputs {
		for _, out := range outputs {
			traced[out.ID] = true
		}
	}
	for _, out := range s.Outputs {
		if m := t.matchers[out.Stream]; m != nil && !out.Hidden && m.matches(out.Row) && !traced[out.ID] {
			t.tellRead(out, t.number(out, len(t.streams[out.Stream].Readers)))
		}
	}
}
