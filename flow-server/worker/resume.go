package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// A snapshot meets the new code as stored data does on a cluster. Internal state and timers are found by
// name and by the values of their keys, and other tables by path. What nothing claims is orphaned: it
// stays in later snapshots, and comes back into use if its name and key do.

// ResumeNotes returns sentences for the user about the parts of [Options.Resume] that are orphaned, or that are so no longer.
func (w *Worker) ResumeNotes() []string { return slices.Clone(w.resumeNotes) }

func (w *Worker) noteOnResume(format string, args ...any) {
	w.resumeNotes = append(w.resumeNotes, fmt.Sprintf(format, args...))
}

// resumeClock comes before planning, which gives new sources and visitors the time.
func (w *Worker) resumeClock(from *Snapshot) {
	w.clock = from.Clock.UTC()
	w.moveTo(w.options.Start)
	w.fixedClock = w.fixedClock || from.FixedClock
	w.seq = max(w.seq, from.Sequence)
}

// claimSaved gives the tables their saved ones, whose columns they keep even if the code no longer names them.
func (p tablePlanner) claimSaved(from *Snapshot) {
	unclaimed := slices.Clone(from.Tables)
	samePath := func(t *Table, saved *SavedTable) bool { return t.path != "" && t.path == saved.Path }
	// Paths differ between environments, so a table that has moved is still found by its name.
	sameName := func(t *Table, saved *SavedTable) bool { return t.Name == saved.Name && t.IsSink == saved.IsSink }
	for _, same := range []func(*Table, *SavedTable) bool{samePath, sameName} {
		for _, t := range p.tables {
			at := slices.IndexFunc(unclaimed, func(saved *SavedTable) bool { return same(t, saved) && t.canHold(saved) })
			if at < 0 || p.claimed[t] != nil {
				continue
			}
			p.claimed[t] = unclaimed[at]
			if unclaimed[at].Orphaned {
				p.noteOnResume("the orphaned state %q comes back into use as earlier code left it; keys: %d", t.Name, unclaimed[at].Rows.Len())
			}
			p.unite(p.origin[t], t, "the suspended run", opaque.Unwrap(unclaimed[at].Value))
			unclaimed = slices.Delete(unclaimed, at, at+1)
		}
	}
	for _, saved := range unclaimed {
		p.orphanTable(saved)
	}
}

// canHold reports whether a saved table has the same kind of values, under keys that would be the same.
func (t *Table) canHold(saved *SavedTable) bool {
	holdsRows := t.kind == rowState || t.kind == sortedSink
	return holdsRows == (saved.Value != nil) && (t.kind == protoState) == (saved.ProtoType != "") &&
		rowkey.Alike(t.key, opaque.Unwrap(saved.Key))
}

func (w *Worker) orphanTable(saved *SavedTable) {
	if saved.Rows.Len() == 0 {
		return
	}
	orphan := *saved
	orphan.Orphaned = true
	w.orphanedTables = append(w.orphanedTables, &orphan)

	cause := "the code has none of that name"
	if at := slices.IndexFunc(w.tables, func(t *Table) bool { return t.Name == saved.Name }); at >= 0 {
		cause = "the code now keeps another kind of value there"
		if key := w.tables[at].key; !rowkey.Alike(key, opaque.Unwrap(saved.Key)) {
			cause = fmt.Sprintf("its key was %s and is now %s", describeKey(opaque.Unwrap(saved.Key)), describeKey(key))
		}
	}
	w.noteOnResume("the saved state %q is orphaned, since %s; keys: %d", saved.Name, cause, saved.Rows.Len())
}

// describeKey has the expressions too, since they may be all that has changed.
func describeKey(key *table.Schema) string {
	var columns []string
	for _, c := range key.Columns {
		columns = append(columns, cmp.Or(c.Expression, fmt.Sprintf("%s: %v", c.Name, c.Type.Base())))
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

// restore fills the planned pipeline.
func (p *planner) restore(from *Snapshot) error {
	for name, saved := range order.ByKey(from.Streams) {
		if err := p.restoreStream(name, saved); err != nil {
			return err
		}
	}
	for _, t := range p.tables {
		if saved := p.claimed[t]; saved != nil {
			if err := t.restore(saved); err != nil {
				return err
			}
		}
	}
	for _, saved := range from.Timers {
		if err := p.restoreTimers(saved); err != nil {
			return err
		}
	}
	for _, c := range p.computations {
		p.showStats(c)
	}
	return nil
}

func (w *Worker) restoreStream(name string, saved SavedStream) error {
	s := w.byName[name]
	if s == nil {
		if slices.ContainsFunc(saved.Partitions, func(p SavedPartition) bool { return p.Offset > 0 }) {
			w.noteOnResume("the source %q is gone, and with it its offsets and its watermark", name)
		}
		return nil
	}
	if len(saved.Partitions) > maxPartitions {
		return fmt.Errorf("source %q cannot have %d partitions", name, len(saved.Partitions))
	}
	s.event, s.system, s.floor = saved.Watermark, saved.SystemWatermark, saved.AdvancedTo
	if s.visitor != nil && !saved.LastPass.IsZero() {
		s.visitor.lastPass = saved.LastPass
	}
	if s.source == nil {
		return nil
	}
	s.source.grow(len(saved.Partitions), w.clock)
	for i, from := range saved.Partitions {
		p := s.source.partitions[i]
		p.origin, p.offset, p.lastRead = from.Origin, from.Offset, from.LastRead
		p.latest, p.align, p.promised = from.LatestEvent, from.LatestWrite, from.Promised
		if err := w.pushUnread(s.source, i, saved); err != nil {
			return fmt.Errorf("the saved rows that source %q has yet to read: %w", name, err)
		}
	}
	return nil
}

func (t *Table) restore(saved *SavedTable) error {
	var positions []int // of the table's columns in a saved row, if they differ
	if was := opaque.Unwrap(saved.Value); was != nil && !slices.Equal(was.Names(), t.value.Names()) {
		positions = rowkey.Positions(was, t.value)
	}
	t.keyspace.expect(saved.Rows.Len())
	keys := keyCompleter{plain: t.plain, builder: t.keyer}
	for plain, value := range saved.Rows.All() {
		key, err := keys.complete(plain)
		if positions != nil {
			value = table.AppendRow(nil, rowkey.Pick(nil, rowkey.Cells(nil, value), positions))
		}
		if err == nil && t.value != nil {
			err = logical.Validate(t.value, value)
		}
		if err != nil {
			return fmt.Errorf("the saved key %s does not fit %q: %w", table.FormatRow(plain), t.Name, err)
		}
		change := write{table: t, key: key, value: value}
		change.apply()
	}
	if t.count != saved.Rows.Len() {
		return fmt.Errorf("the saved state %q has the same key twice", saved.Name)
	}
	return nil
}

func (w *Worker) restoreTimers(saved *SavedTimers) error {
	id, _, _ := strings.Cut(saved.Stream, "/")
	s, count := w.byName[saved.Stream], len(saved.Pending)
	switch {
	case count == 0:
		return nil
	case w.config.Computations[id] == nil:
		orphan := *saved
		orphan.Orphaned = true
		w.orphanedTimers = append(w.orphanedTimers, &orphan)
		w.noteOnResume("the timers of %q are orphaned and will not fire, since the code has no computation %q; timers: %d", saved.Stream, id, count)
		return nil
	case s == nil || s.timers == nil:
		return fmt.Errorf("the timer stream %q is gone while it has pending timers (%d), so on a cluster its job would fail at every start; "+
			"first run code that sets no more of them, until they have fired", saved.Stream, count)
	}
	if err := s.addSavedTimers(saved); err != nil {
		return fmt.Errorf("a pending timer of %q does not fit the key %s, so on a cluster its job would fail at every start; "+
			"keep the old key until the timers have fired: %w", saved.Stream, describeKey(s.owner.spec.GroupBy), err)
	}
	return nil
}

func (s *stream) addSavedTimers(saved *SavedTimers) (err error) {
	c := s.owner
	keys := keyCompleter{plain: plainColumns(c.spec.GroupBy)}
	if keys.builder, err = rowkey.NewBuilder(keys.plain, c.spec.GroupBy); err != nil {
		return err
	}
	m := &message{}
	for _, t := range saved.Pending {
		key, err := keys.complete(t.Key)
		if err != nil {
			return fmt.Errorf("key %s: %w", table.FormatRow(t.Key), err)
		}
		m.key = raw.String(key) // The store copies it.
		m.id, m.trigger, m.event, m.system = append(m.id[:0], t.ID...), t.Trigger, t.EventTime, t.SystemTime
		if s.timers.add(m, 0) {
			c.jobOf(m.key).timers++
		}
	}
	return nil
}

// keyCompleter checks keys, and adds their computed columns.
type keyCompleter struct {
	plain   *table.Schema
	builder *rowkey.Builder
	scratch rowkey.Scratch
	full    []byte
}

// complete returns a key that is valid until the next call.
func (k *keyCompleter) complete(plain []byte) (_ []byte, err error) {
	if err := logical.Validate(k.plain, plain); err != nil {
		return nil, err
	}
	k.full, err = k.builder.Append(k.full[:0], plain, &k.scratch)
	return k.full, err
}
