package worker

import (
	"context"
	"errors"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// Snapshot is all that a stopped pipeline keeps. [Options.Resume] goes on from it, also with other code.
//
// As JSON it has everything but the tables' rows and the timers. Users keep that in the folders that
// flowdev writes, so a field's tag and meaning never change.
type Snapshot struct {
	Clock time.Time `json:"clock"`
	// FixedClock says that event times do not move the clock, as with [Options.Start].
	FixedClock bool `json:"fixed_clock,omitempty"`
	// Sequence is the last number that message ids were made from.
	Sequence uint64 `json:"sequence,string"`
	// Streams holds the progress of streams, sources, timer streams and key visitors, by name.
	Streams map[string]SavedStream `json:"streams"`
	// Tables has those of [Worker.Tables] in their order, and then the orphaned ones.
	Tables []*SavedTable  `json:"tables"`
	Timers []*SavedTimers `json:"timers"`
}

// SavedStream is how far a stream has come. Its watermarks are Unix seconds.
type SavedStream struct {
	Watermark       uint64 `json:"watermark"`
	SystemWatermark uint64 `json:"system_watermark"`
	// AdvancedTo is the watermark that was set by [Worker.AdvanceWatermark].
	AdvancedTo uint64 `json:"advanced_to,omitempty"`
	// LastPass is that of a key visitor.
	LastPass time.Time `json:"last_pass,omitzero"`
	// Schema and Partitions are those of a source. The schema is for a caller that infers one from its data.
	Schema     *public.Schema   `json:"schema,omitempty"`
	Partitions []SavedPartition `json:"partitions,omitempty"`
}

// SavedPartition is how far one partition of a source has been read. Its times are Unix seconds.
type SavedPartition struct {
	// Origin is the number that the ids of its rows start with.
	Origin      uint64    `json:"origin,string"`
	Offset      uint64    `json:"offset"`
	LastRead    time.Time `json:"last_read"`
	LatestEvent uint64    `json:"latest_event"`
	LatestWrite uint64    `json:"latest_write"`
	// Promised is the watermark that the rows themselves gave.
	Promised uint64 `json:"promised,omitempty"`
	// Unread are the rows just before Offset that read_delays still holds back.
	Unread []UnreadRow `json:"unread,omitempty"`
}

// UnreadRow is a [Row] of its source's saved schema. Its times are Unix seconds.
type UnreadRow struct {
	Data      []byte `json:"data"`
	EventTime uint64 `json:"event_time"`
	WriteTime uint64 `json:"write_time"`
}

// SavedTable is the contents of a [Table], whose fields of the same names it has.
type SavedTable struct {
	Name string `json:"name"`
	// Path is where a cluster has the table. Internal state has none.
	Path      string         `json:"path,omitempty"`
	IsSink    bool           `json:"sink,omitempty"`
	Key       *public.Schema `json:"key"`
	Value     *public.Schema `json:"value,omitempty"`
	ProtoType string         `json:"proto_type,omitempty"`
	// Orphaned says that the code had no use for the table. It is kept in case a later version has.
	Orphaned bool      `json:"orphaned,omitempty"`
	Rows     SavedRows `json:"-"`
}

// SavedTimers is the pending timers of one stream, in the order in which they will fire.
type SavedTimers struct {
	Stream string         `json:"stream"` // "computation/stream"
	Key    *public.Schema `json:"key"`
	// Orphaned says that the code had no such computation.
	Orphaned bool         `json:"orphaned,omitempty"`
	Pending  []SavedTimer `json:"-"`
}

// SavedTimer is a pending timer. Its key has no computed columns, and its times are Unix seconds.
type SavedTimer struct {
	Key                            []byte
	ID                             string
	Trigger, EventTime, SystemTime uint64
}

// Snapshot settles, and returns a copy of all that the pipeline keeps. The pipeline can go on afterwards.
// It fails once the input has ended, since the timers have then fired.
func (w *Worker) Snapshot(ctx context.Context) (*Snapshot, error) {
	var snapshot *Snapshot
	err := w.do(ctx, func() error {
		if !w.endedAt.IsZero() {
			return nil
		}
		if err := w.settle(ctx); err != nil {
			return err
		}
		snapshot = w.snapshot()
		return nil
	})
	if err == nil && snapshot == nil {
		err = errors.New("the input has ended and the timers have fired, so there is nothing to go on from")
	}
	return snapshot, err
}

func (w *Worker) snapshot() *Snapshot {
	w.updateWatermarks()
	snapshot := &Snapshot{Clock: w.clock, FixedClock: w.fixedClock, Sequence: w.seq, Streams: map[string]SavedStream{}}
	for _, s := range w.streams {
		snapshot.Streams[s.name] = s.saved()
		if s.timers != nil {
			snapshot.Timers = append(snapshot.Timers, s.savedTimers())
		}
	}
	for _, t := range w.tables {
		snapshot.Tables = append(snapshot.Tables, t.saved())
	}
	snapshot.Tables = append(snapshot.Tables, w.orphanedTables...)
	snapshot.Timers = append(snapshot.Timers, w.orphanedTimers...)
	return snapshot
}

func (s *stream) saved() SavedStream {
	saved := SavedStream{Watermark: s.event, SystemWatermark: s.system, AdvancedTo: s.floor}
	if s.visitor != nil {
		saved.LastPass = s.visitor.lastPass
	}
	if s.source != nil {
		saved.Schema = s.source.Schema
		for _, p := range s.source.partitions {
			saved.Partitions = append(saved.Partitions, SavedPartition{p.origin, p.offset, p.lastRead, p.latest, p.align, p.promised, s.source.unread(p)})
		}
	}
	return saved
}

func (s *stream) savedTimers() *SavedTimers {
	strip := keyStripper(s.owner.spec.GroupBy)
	saved := &SavedTimers{Stream: s.name, Key: opaque.Wrap(s.owner.spec.GroupBy), Pending: make([]SavedTimer, 0, s.timers.count())}
	var copies raw.Arena
	for t := range s.timers.all {
		key := copies.Bytes(strip(raw.View(t.Key)))
		saved.Pending = append(saved.Pending, SavedTimer{key, copies.String(t.ID), t.Trigger, t.Event, t.System})
	}
	return saved
}

// Saved returns a copy of the table, sorted by key.
func (t *Table) Saved() *SavedTable {
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	return t.saved()
}

func (t *Table) saved() *SavedTable {
	rows := t.sortedRows(keyStripper(t.key))
	return &SavedTable{Name: t.Name, Path: t.path, IsSink: t.IsSink, Key: t.Key, Value: t.Value, ProtoType: t.ProtoType, Rows: rows}
}

func plainColumns(key *table.Schema) *table.Schema {
	return selectColumns(key, func(c table.Column) bool { return c.Expression == "" })
}

// keyStripper returns a function that takes the computed columns out of a key. Its result is valid until its next call.
func keyStripper(key *table.Schema) func([]byte) []byte {
	positions := rowkey.Positions(key, plainColumns(key))
	var scratch rowkey.Scratch
	var plain []byte
	return func(full []byte) []byte {
		scratch.Row = rowkey.Cells(scratch.Row[:0], full)
		scratch.Key = rowkey.Pick(scratch.Key[:0], scratch.Row, positions)
		plain = table.AppendRow(plain[:0], scratch.Key)
		return plain
	}
}
