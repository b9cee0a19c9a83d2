package worker

// keyspace holds the values of one table, or of several that have the same keys. A batch sends every
// state of its keys, and with one search for them all it takes a fraction of the time.
type keyspace struct {
	entries map[string]*entry
	width   int // the number of tables
	// spare has erased entries. Keys come and go all the time, and a new one takes over the memory of an old one.
	spare []*entry
}

// entry is all that the tables of a keyspace have for one key.
type entry struct {
	key    string // empty once it is erased
	values []value
}

type value struct {
	bytes   []byte
	present bool
}

// The limits of what a keyspace keeps for reuse.
const (
	maxSpareEntries = 4096
	maxSpareBytes   = 256
)

func newKeyspace() *keyspace { return &keyspace{entries: map[string]*entry{}} }

// join makes room for a table, before any key is stored.
func (k *keyspace) join(t *Table) {
	t.keyspace, t.column = k, k.width
	k.width++
}

func (k *keyspace) insert(key string) *entry {
	var e *entry
	if last := len(k.spare) - 1; last >= 0 {
		e, k.spare = k.spare[last], k.spare[:last]
	} else {
		e = &entry{values: make([]value, k.width)}
	}
	e.key, k.entries[key] = key, e
	return e
}

func (k *keyspace) eraseIfEmpty(e *entry) {
	for i := range e.values {
		if e.values[i].present {
			return
		}
	}
	delete(k.entries, e.key)
	e.key = ""
	if len(k.spare) < maxSpareEntries {
		k.spare = append(k.spare, e)
	}
}

// valueIn returns the table's value in an entry, which may be nil. The bytes change with the next write.
func (t *Table) valueIn(e *entry) (_ []byte, present bool) {
	if e == nil {
		return nil, false
	}
	v := &e.values[t.column]
	return v.bytes, v.present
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
	v := &e.values[t.column]
	switch {
	case !w.erase:
		if !v.present {
			t.count++
		}
		v.bytes, v.present = append(v.bytes[:0], w.value...), true
	case v.present:
		t.count--
		v.present = false
		if cap(v.bytes) > maxSpareBytes {
			v.bytes = nil
		}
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
		e = k.insert(string(w.key))
	}
	if w.found != nil {
		*w.found = e
	}
	return e
}
