package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/show"
)

const (
	// maxShown is how many characters of a row or a state are printed.
	maxShown = 240
	// maxBefore is the same for the value that a state had.
	maxBefore = 60
	// maxLeft is how many of the trails that are still open at the end are listed.
	maxLeft = 10
)

// story puts a trace into words.
type story struct {
	out     io.Writer
	show    *show.Shower
	nameOf  func(computation string) string
	streams map[string]worker.Stream
	lines   bytes.Buffer // of the current batch
	unsure  bool         // it has said so
}

func (s *story) say(format string, args ...any) {
	fmt.Fprintf(&s.lines, "trace: "+format+"\n", args...)
}

func (s *story) flush() {
	if s.lines.Len() == 0 {
		return // Even an empty message would erase the line of progress.
	}
	_, _ = s.out.Write(output.Escape(s.lines.Bytes())) // As with any message, there is nowhere to report a failure.
	s.lines.Reset()
}

func clip(text string) string {
	if short := fmt.Sprintf("%.*s", maxShown, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }

// actor names a computation with a key. A source's key is only its partition.
func (s *story) actor(computation string, in worker.Item) string {
	if key := s.show.Key(computation, in.Key); !s.streams[in.Stream].IsSource && key != "{}" && key != "null" {
		return s.nameOf(computation) + " " + clip(key)
	}
	return s.nameOf(computation)
}

// fate says where a message goes, unless that is only to other computations, which will tell.
func (s *story) fate(message worker.Item) string {
	switch stream := s.streams[message.Stream]; {
	case len(stream.Sinks) > 0:
		return ", which goes to the sink " + strings.Join(stream.Sinks, " and ")
	case len(stream.Readers) == 0:
		return ", which nothing reads"
	}
	return ""
}

func (s *story) tellRead(message worker.Item, number int) {
	s.say("#%d on %s at %s%s: %s", number, message.Stream, stamp(message.EventTime), s.fate(message), clip(s.show.Row(message)))
}

func (s *story) tellNew(in worker.Item, c cause) {
	if !c.isNew {
		return
	}
	s.say("#%d from %s: %s", c.row, s.origin(in.Stream), clip(s.show.Row(in)))
}

// origin names a stream at which a trail may start. The user never wrote the names within a derived reader.
func (s *story) origin(stream string) string {
	if reader := s.streams[stream].Writer; s.streams[stream].IsSource && s.nameOf(reader) != reader {
		return s.nameOf(reader)
	}
	return stream
}

func (s *story) tellSkipped(computation string, in worker.Item, c cause) {
	s.tellNew(in, c)
	s.say("%s skips #%d", s.nameOf(computation), c.row)
	s.say("  the trail ends: skip_if_expression drops it")
}

func (s *story) tellFailure(st *step) {
	for _, at := range slices.Sorted(maps.Keys(st.causes)) {
		s.tellInput(st, at, st.causes[at])
		if st.Culprit == &st.Inputs[at] {
			s.say("  the trail ends: it fails its batch")
		} else {
			s.say("  the trail ends: its batch fails")
		}
	}
}

func (s *story) tellInput(st *step, at int, c cause) {
	in := st.Inputs[at]
	s.tellNew(in, c)
	switch actor := s.actor(st.Computation, in); {
	case c.joined:
		s.say("%s %s, and finds #%d in a joined table", actor, s.event(in), c.row)
	case in.Kind == worker.TimerItem:
		s.say("%s %s, which #%d set", actor, s.event(in), c.row)
	case in.Late:
		s.say("%s takes #%d, which is late", actor, c.row)
	default:
		s.say("%s takes #%d", actor, c.row)
	}
	for _, found := range in.Lookups {
		s.say("  looks up %s in %s: %s", clip(s.show.TableKey(found.Table, found.Key)), found.Table.Name, s.value(found.Table, found.Value))
	}
}

// tellBystander tells of an input that is not traced itself, but whose outputs are.
func (s *story) tellBystander(st *step, at int, rows *hold) {
	in := st.Inputs[at]
	s.say("%s %s, with %s in its state", s.actor(st.Computation, in), s.event(in), rows.describeRows())
}

func (s *story) event(in worker.Item) string {
	switch in.Kind {
	case worker.TimerItem:
		return fmt.Sprintf("fires timer %s for %s", in.Stream, stamp(in.Trigger))
	case worker.VisitItem:
		return "is visited by " + in.Stream
	default:
		return fmt.Sprintf("takes %s from %s", clip(s.show.Row(in)), in.Stream)
	}
}

func (s *story) tellOutput(out worker.Item, number int) {
	s.say("  emits #%d on %s%s: %s", number, out.Stream, s.fate(out), clip(s.show.Row(out)))
}

func (s *story) tellTimer(timer worker.Item) {
	holding := ""
	// A timer that is meant not to hold the watermark has the second before its trigger.
	if timer.Trigger.Sub(timer.EventTime) > time.Second {
		holding = fmt.Sprintf(", which holds the watermark at %s until then", stamp(timer.EventTime))
	}
	s.say("  sets timer %s for %s%s", timer.Stream, stamp(timer.Trigger), holding)
}

// tellDeadEnd is for a traced input that has had no output.
func (s *story) tellDeadEnd(in worker.Item, k *keyStep) {
	switch stateChanged := len(k.changes) > 0; {
	case stateChanged && k.after != nil:
	case in.Kind == worker.TimerItem && k.after != nil:
		s.say("  no output, no timer, no change of state") // The row that set it may still be in the state.
	case !stateChanged:
		s.say("  the trail ends: no output, no timer, no change of state")
	case in.Kind == worker.MessageItem:
		s.say("  no output, no timer, and the batch leaves nothing of it in the state")
	}
}

func (s *story) value(table *worker.Table, value []byte) string {
	if value == nil {
		return "nothing"
	}
	return clip(s.show.Value(table, value))
}

// change leaves out an old value that is long.
func (s *story) change(c worker.Change) string {
	before := s.value(c.Table, c.Before)
	if len(before) > maxBefore {
		before = "…"
	}
	return before + " → " + s.value(c.Table, c.After)
}

// tellState closes a key's part of a batch, of which something may have been told.
func (s *story) tellState(st *step, k *keyStep, rows *hold, told bool) {
	released := k.before != nil && k.after == nil
	if !told && !released {
		return
	}
	if last := st.Inputs[k.inputs[len(k.inputs)-1]]; !told {
		s.say("%s %s", s.actor(st.Computation, last), s.event(last))
	}
	others := ""
	if len(k.inputs) > 1 {
		others = fmt.Sprintf(" (by the key's %d inputs of this batch)", len(k.inputs))
	}
	for _, c := range k.changes {
		if !isOfSDK(c.Table.Name) {
			s.say("  state %s: %s%s", c.Table.Name, s.change(c), others)
		}
	}
	switch {
	case released && rows.used:
		s.say("  the state is done with %s", rows.describeRows())
	case released:
		s.say("  the trail ends: the state is done with %s, and no output has come of it", rows.describeRows())
	}
}

func (s *story) tellUnsure(computation string, err error) {
	if s.unsure {
		return
	}
	s.unsure = true
	cause, _, _ := strings.Cut(err.Error(), "\n")
	s.say("%s fails without the traced rows, so all outputs of their keys count as derived: %s", s.nameOf(computation), cause)
}

// Close tells of the trails that have not ended, and of the conditions that started none.
func (t *Tracer) Close() {
	defer t.flush()
	for _, c := range t.conditions {
		if c.met {
			continue
		}
		var places []string
		for _, stream := range c.streams {
			places = append(places, t.origin(stream))
		}
		t.say("no row of %s has %s", strings.Join(places, " or "), c.text)
	}
	type trail struct {
		row  int
		text string
	}
	var open []trail
	for at, h := range t.holds {
		text := fmt.Sprintf("the state of %s still has %s", t.actor(at.computation, worker.Item{Key: at.key}), h.describeRows())
		if !h.used {
			text += ", and no output has come of it"
		}
		open = append(open, trail{h.first, text})
	}
	for timer, row := range t.timers {
		open = append(open, trail{row, fmt.Sprintf("a timer of %s, which #%d set, has not fired", timer.stream, row)})
	}
	for _, m := range t.messages {
		open = append(open, trail{m.number, fmt.Sprintf("#%d still waits to be taken", m.number)})
	}
	slices.SortFunc(open, func(a, b trail) int { return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.text, b.text)) })
	for _, o := range open[:min(len(open), maxLeft)] {
		t.say("at the end, %s", o.text)
	}
	if len(open) > maxLeft {
		t.say("and %d more trails are open", len(open)-maxLeft)
	}
}
