package worker

import (
	"fmt"
	"iter"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

type tableKind int

const (
	internalState tableKind = iota // opaque bytes
	rowState                       // external or joined rows
	protoState                     // external or joined protobuf messages, which may be empty
	sortedSink                     // the rows of a sorted-table sink
)

// Table is one state or sorted table. A writer and the joiners of its path share one.
//
// A key given to its methods may be a row of Key or of [Table.PlainKey]. Its computed columns are
// evaluated again, so they may be null.
type Table struct {
	// Name is that of the writer, or else of the first joiner, as in "counter/state".
	Name string
	// Aliases holds the names of the other joiners, and the path unless it is a placeholder.
	Aliases []string
	// IsSink tells the table of a sorted-table sink from a state.
	IsSink bool
	// Key includes the computed columns. The state of a source computation is kept by source partition.
	Key *public.Schema
	// Value holds the other columns, sorted by name. It is nil unless the values are rows.
	Value *public.Schema
	// ProtoType is set if the values are protobuf messages. With neither, they are the bytes of an internal state.
	ProtoType string

	kind              tableKind
	path              string // unless it is a placeholder
	worker            *Worker
	writer            *computation
	keyspace          *keyspace
	column, count     int           // its place in the entries, and how many have a value there
	key, plain, value *table.Schema // the models of Key, PlainKey and Value
	plainKey          *public.Schema
	keyer             *rowkey.Builder // from a plain key
	nullRow           []byte
	schemaBytes       []byte // of Value
	jsonColumns       []int  // of Value
}

// Tables returns all tables, sorted by name.
func (w *Worker) Tables() []*Table { return slices.Clone(w.tables) }

// Table returns the table of a computation's state or sorted-table sink, named as in the spec, or nil.
func (w *Worker) Table(computation, state string) *Table {
	for _, c := range w.computations {
		if c.name != computation {
			continue
		}
		if s := findState(slices.Concat(c.internal, c.external, c.joined, c.sinkTables), state); s != nil {
			return s.table
		}
	}
	return nil
}

// PlainKey returns Key without its computed columns.
func (t *Table) PlainKey() *public.Schema { return t.plainKey }

// Put stores a copy of a value. A state is deleted by a row of nulls, or by no bytes if it is internal.
func (t *Table) Put(key, value []byte) error {
	full, err := t.fullKey(key)
	if err != nil {
		return err
	}
	empty := t.kind == internalState && len(value) == 0 || t.kind == rowState && table.IsNullRow(value)
	if t.value != nil && !empty {
		if err := logical.Validate(t.value, value); err != nil {
			return fmt.Errorf("table %q: key %s: %w", t.Name, table.FormatRow(key), err)
		}
	}
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	change := write{table: t, key: full, value: value, erase: empty}
	change.apply()
	if t.writer != nil {
		t.worker.showStats(t.writer)
	}
	return nil
}

// Get returns a copy of a key's value.
func (t *Table) Get(key []byte) (value []byte, ok bool, err error) {
	full, err := t.fullKey(key)
	if err != nil {
		return nil, false, err
	}
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	value = t.lookUp(string(full)).Value
	return value, value != nil, nil
}

// Len returns the number of keys.
func (t *Table) Len() int {
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	return t.count
}

// All returns a snapshot of the keys and values, sorted by the plain key columns. Putting them into
// the same table of another run restores it.
func (t *Table) All() iter.Seq2[[]byte, []byte] {
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	rows := t.sortedRows(func(key []byte) []byte { return key })
	return rows.All()
}

func (t *Table) fullKey(key []byte) ([]byte, error) {
	values, err := table.DecodeRow(nil, key)
	if err == nil && len(values) == len(t.key.Columns) {
		key = table.AppendRow(nil, rowkey.Pick(nil, values, rowkey.Positions(t.key, t.plain)))
	}
	if err == nil {
		err = logical.Validate(t.plain, key)
	}
	if err == nil {
		key, err = t.keyer.Append(nil, key, &rowkey.Scratch{})
	}
	if err != nil {
		return nil, fmt.Errorf("table %q: the key does not fit %v: %w", t.Name, t.plain, err)
	}
	return key, nil
}
