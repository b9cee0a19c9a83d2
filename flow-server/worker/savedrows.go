package worker

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// SavedRows is a list of keys, without their computed columns, and their values. The zero value is empty.
type SavedRows struct {
	// pieces hold the rows one after another, since a slice for each of millions would take three times the memory.
	pieces      [][]byte
	count, size int
}

// maxPiece bounds the room that a list has to spare.
const maxPiece = 1 << 20

// Add appends a copy of a row.
func (r *SavedRows) Add(key, value []byte) {
	last, size := len(r.pieces)-1, len(key)+len(value)+2*binary.MaxVarintLen32
	if last < 0 || cap(r.pieces[last])-len(r.pieces[last]) < size {
		r.pieces = append(r.pieces, make([]byte, 0, max(size, min(r.size, maxPiece))))
		last++
	}
	r.pieces[last] = protowire.AppendBytes(protowire.AppendBytes(r.pieces[last], key), value)
	r.count++
	r.size += size
}

// Len returns the number of rows.
func (r *SavedRows) Len() int { return r.count }

// All yields the keys and values in the order in which they were added.
func (r *SavedRows) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for _, rest := range r.pieces {
			for len(rest) > 0 {
				key, keySize := protowire.ConsumeBytes(rest)
				value, valueSize := protowire.ConsumeBytes(rest[keySize:])
				rest = rest[keySize+valueSize:]
				if !yield(slices.Clip(key), slices.Clip(value)) {
					return
				}
			}
		}
	}
}

// sortedRows returns a copy of the table, sorted by the plain key columns. Each key goes through convert.
func (t *Table) sortedRows(convert func(key []byte) []byte) (rows SavedRows) {
	all := slices.AppendSeq(make([]*entry, 0, len(t.keyspace.entries)), maps.Values(t.keyspace.entries))
	withValue := func(yield func(*entry) bool) {
		for e := range fetchEach(all) {
			if _, present := t.valueIn(e); present && !yield(e) {
				return
			}
		}
	}
	sorted := rowkey.SortedBy(withValue, t.count, rowkey.Positions(t.key, t.plain), func(e *entry) string { return e.key })
	for e := range fetchEach(sorted) {
		value, _ := t.valueIn(e)
		rows.Add(convert(raw.View(e.key)), value)
	}
	return rows
}

// fetchEach yields entries that lie all over memory, and prefetches some at a time.
func fetchEach(entries []*entry) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for some := range slices.Chunk(entries, 128) {
			prefetch(some)
			for _, e := range some {
				if !yield(e) {
					return
				}
			}
		}
	}
}
