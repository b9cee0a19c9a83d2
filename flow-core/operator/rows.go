package operator

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// chunkSize is how many bytes a chunk may have before it is split. Adding a row moves no more than these.
const chunkSize = 4 << 10

// A record is a row's time as a little-endian int64, its length as a little-endian uint32, and its binary YSON.
const (
	timeSize   = 8
	recordHead = timeSize + 4
)

// rows are encoded values of T in order of time, and within one time in order of arrival.
type rows[T any] struct {
	// Size is the number of bytes in all chunks.
	Size   int     `yson:"size,omitempty"`
	Chunks []chunk `yson:"chunks,omitempty"`
	// Type is always empty. It shows the type of the rows to the set-up's checks and to the lock.
	Type []T `yson:"rows,omitempty"`
}

// chunk has one record or more.
type chunk struct {
	// Last is the time of the last record.
	Last    int64  `yson:"last"`
	Records []byte `yson:"records"`
}

// cutRecord takes the first record off some. One that is cut short has no data, which does not decode.
func cutRecord(records []byte) (at int64, data, rest []byte) {
	if len(records) < recordHead {
		return 0, nil, nil
	}
	at = int64(binary.LittleEndian.Uint64(records))
	end := recordHead + int(binary.LittleEndian.Uint32(records[timeSize:]))
	if end > len(records) {
		return at, nil, nil
	}
	return at, records[recordHead:end], records[end:]
}

// offsetAfter returns where the first record that is later than a time starts.
func (c *chunk) offsetAfter(limit int64) int {
	if c.Last <= limit {
		return len(c.Records)
	}
	records := c.Records
	for len(records) > 0 {
		at, _, rest := cutRecord(records)
		if at > limit {
			break
		}
		records = rest
	}
	return len(c.Records) - len(records)
}

// chunkAfter returns the first chunk with a record that is later than a time, or else the number of chunks.
func (r *rows[T]) chunkAfter(limit int64) int {
	return sort.Search(len(r.Chunks), func(i int) bool { return r.Chunks[i].Last > limit })
}

// add stores a copy of a row. The key has that many other bytes in the same state.
func (r *rows[T]) add(c codec[T], at int64, row T, others int) error {
	return c.encode(row, func(data []byte) error {
		if size := others + r.Size + recordHead + len(data); size > maxPacked {
			return errFull(size)
		}
		r.insert(at, data)
		return nil
	})
}

func (r *rows[T]) insert(at int64, data []byte) {
	if len(r.Chunks) == 0 {
		r.Chunks = append(r.Chunks, chunk{})
	}
	i := min(r.chunkAfter(at), len(r.Chunks)-1)
	c := &r.Chunks[i]
	offset, size := c.offsetAfter(at), recordHead+len(data)
	c.Records = append(c.Records, make([]byte, size)...)
	record := c.Records[offset:]
	copy(record[size:], record)
	binary.LittleEndian.PutUint64(record, uint64(at))
	binary.LittleEndian.PutUint32(record[timeSize:], uint32(len(data)))
	copy(record[recordHead:], data)
	c.Last = max(c.Last, at)
	r.Size += size
	if len(c.Records) > chunkSize {
		r.split(i)
	}
}

// split halves a chunk, unless it has only one record.
func (r *rows[T]) split(i int) {
	all := r.Chunks[i].Records
	last, _, tail := cutRecord(all)
	for len(tail) > len(all)/2 {
		at, _, rest := cutRecord(tail)
		if len(rest) == 0 {
			break
		}
		last, tail = at, rest
	}
	if len(tail) == 0 {
		return
	}
	size := len(all) - len(tail)
	r.Chunks[i].Records = tail
	r.Chunks = slices.Insert(r.Chunks, i, chunk{last, all[:size:size]})
}

// first returns the time of the earliest row, or never.
func (r *rows[T]) first() int64 {
	if len(r.Chunks) == 0 {
		return never
	}
	at, _, _ := cutRecord(r.Chunks[0].Records)
	return at
}

// pop removes the earliest row, and returns its bytes.
func (r *rows[T]) pop() []byte {
	c := &r.Chunks[0]
	_, data, rest := cutRecord(c.Records)
	r.Size -= len(c.Records) - len(rest)
	c.Records = rest
	if len(rest) == 0 {
		r.Chunks = r.Chunks[1:]
	}
	return data
}

func (r *rows[T]) dropBefore(limit int64) {
	for r.first() < limit {
		r.pop()
	}
}

// between yields the times and bytes of the rows from one time to another, both included.
func (r *rows[T]) between(from, to int64) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		for _, c := range r.Chunks[r.chunkAfter(from-1):] {
			for records := c.Records[c.offsetAfter(from-1):]; len(records) > 0; {
				at, data, rest := cutRecord(records)
				if at > to || !yield(at, data) {
					return
				}
				records = rest
			}
		}
	}
}
