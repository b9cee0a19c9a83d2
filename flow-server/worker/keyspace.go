package worker

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// keyspace holds the values of one table, or of several that have the same keys. A batch sends every
// state of its keys, and with one search for them all it takes a fraction of the time.
type keyspace struct {
	entries map[string]*entry
	width   int // the number of tables
	// spare has erased entries. Keys come and go all the time, and a new one takes over the memory of an old one.
	spare []*entry
	// expected counts the keys that are still to be restored. They take their entries from slab, and their text from keys.
	expected int
	slab     []entry
	keys     raw.Arena
}

// entry is all that the tables of a keyspace have for one key.
type entry struct {
	key string // empty once it is erased
	// values has a field for each table: a varint, which is 0 for no value and else its size plus 1, and the value.
	// In one piece they take the least memory, and a batch fetches them together.
	values []byte
}

// The limits of what a keyspace keeps for reuse.
const (
	maxSpareEntries = 1024
	maxSpareBytes   = 512
)

// field returns where a table's field starts, where its value does, and where both end.
func (e *entry) field(column int) (start, value, end int) {
	for range column + 1 {
		size, length := binary.Uvarint(e.values[end:])
		start, value = end, end+length
		end = value + max(int(size)-1, 0)
	}
	return start, value, end
}

// prefetch brings some entries, of which any may be nil, into the processor's cache. This loop waits for
// many at once, where a longer one would wait for each in turn. The result only keeps the reads from being dropped.
//
//go:noinline
func prefetch(entries []*entry) (touched byte) {
	for _, e := range entries {
		if e != nil {
			touched |= e.key[0] | e.values[0] | e.values[len(e.values)/2] | e.values[len(e.values)-1]
		}
	}
	return touched
}

// set gives a table a value, or with erase none. It reports whether there was one.
func (e *entry) set(column int, value []byte, erase bool) (had bool) {
	start, _, end := e.field(column)
	had = e.values[start] != 0
	header := uint64(len(value) + 1)
	if erase {
		header, value = 0, nil
	}
	size := protowire.SizeVarint(header) + len(value)
	if rest := e.values[end:]; size != end-start {
		e.resize(start + size + len(rest))
		copy(e.values[start+size:], rest)
	}
	copy(e.values[start+binary.PutUvarint(e.values[start:], header):], value)
	return had
}

// resize keeps the bytes that fit. It leaves less room than append does, since most values soon stop growing.
func (e *entry) resize(size int) {
	if size > cap(e.values) || cap(e.values) > maxSpareBytes+4*size {
		e.values = append(slices.Grow([]byte(nil), size+size/8), e.values[:min(size, len(e.values))]...)
	}
	e.values = e.values[:size]
}

func newKeyspace() *keyspace { return &keyspace{entries: map[string]*entry{}} }

// join makes room for a table, before any key is stored.
func (k *keyspace) join(t *Table) {
	t.keyspace, t.column = k, k.width
	k.width++
}

// entrySlab is how many restored entries share an allocation.
const entrySlab = 256

// expect prepares an empty keyspace for that many restored keys. They share allocations, which are far
// quicker to collect. One key that stays keeps a whole allocation alive. So keys that arrive during
// the run, whose number has no bound, each get their own.
func (k *keyspace) expect(keys int) {
	if len(k.entries) == 0 {
		k.entries, k.expected = make(map[string]*entry, keys), keys
	}
}

func (k *keyspace) insert(key []byte) *entry {
	var e *entry
	switch last := len(k.spare) - 1; {
	case k.expected > 0:
		if len(k.slab) == 0 {
			k.slab = make([]entry, min(k.expected, entrySlab))
		}
		e, k.slab = &k.slab[0], k.slab[1:]
		k.expected--
		e.key, e.values = k.keys.String(key), make([]byte, k.width)
	case last >= 0:
		e, k.spare = k.spare[last], k.spare[:last]
		e.key = string(key)
	default:
		e = &entry{key: string(key), values: make([]byte, k.width)}
	}
	k.entries[e.key] = e
	return e
}

func (k *keyspace) eraseIfEmpty(e *entry) {
	if len(e.values) > k.width || slices.Max(e.values) > 0 {
		return
	}
	delete(k.entries, e.key)
	e.key = ""
	if len(k.spare) < maxSpareEntries {
		k.spare = append(k.spare, e)
	} else {
		e.values = nil // its slab may live on
	}
}

// valueIn returns the table's value in an entry, which may be nil. The bytes change with the next write.
func (t *Table) valueIn(e *entry) (_ []byte, present bool) {
	if e == nil {
		return nil, false
	}
	start, value, end := e.field(t.column)
	return e.values[value:end:end], e.values[start] != 0
}

func (t *Table) find(key string) (_ []byte, present bool) { return t.valueIn(t.keyspace.entries[key]) }

// write is one change of a table.
type write struct {
	table      *Table
	key, value []byte
	erase      bool
	// found, if set, is where a batch remembers the key's entry. That may be out of date.
	found **entry
}

func (w *write) apply() {
	t, e := w.table, w.entry()
	if e == nil {
		return
	}
	switch had := e.set(t.column, w.value, w.erase); {
	case !had && !w.erase:
		t.count++
	case had && w.erase:
		t.count--
		t.keyspace.eraseIfEmpty(e)
	}
}

// entry returns the entry to change, or nil if there is nothing to erase.
func (w *write) entry() *entry {
	if w.found != nil && *w.found != nil && (*w.found).key == string(w.key) {
		return *w.found
	}
	k := w.table.keyspace
	e := k.entries[string(w.key)]
	if e == nil && !w.erase {
		e = k.insert(w.key)
	}
	if w.found != nil {
		*w.found = e
	}
	return e
}
