package wire

import (
	"cmp"
	"slices"

	"google.golang.org/grpc/mem"
)

// gRPC delivers a request in frames of 16 KB, and parsing wants one buffer. For a request of large
// rows that copy would double its memory, and go through RAM once more. So such rows are left in
// their frames: the buffer gets their messages with an empty row, and each row is joined only when
// its turn comes, in space that stays in the cache.
const (
	largeRow = 8 << 10
	// lookAhead is how much of a message is copied to see whether it has a large row.
	lookAhead = 1 << 10
)

// frames reads a request at any offset.
type frames struct {
	buffers mem.BufferSlice
	ends    []int
}

func (f *frames) hold(body mem.BufferSlice) {
	body.Ref()
	f.buffers, f.ends = append(f.buffers, body...), f.ends[:0]
	end := 0
	for _, buffer := range body {
		end += buffer.Len()
		f.ends = append(f.ends, end)
	}
}

func (f *frames) free() {
	f.buffers.Free()
	clear(f.buffers)
	f.buffers = f.buffers[:0]
}

func (f *frames) appendRange(dst []byte, start, end int) []byte {
	for i, _ := slices.BinarySearch(f.ends, start+1); start < end; i++ {
		data := f.buffers[i].ReadOnlyData()
		data = data[len(data)-(f.ends[i]-start):]
		data = data[:min(len(data), end-start)]
		dst, start = append(dst, data...), start+len(data)
	}
	return dst
}

// leftRow is a row that the buffer lacks.
type leftRow struct {
	at   uint32 // where it would start in the buffer
	from Span   // where it is in the frames
}

// compact copies the request without its large rows. It gives up if that would save little.
func (r *Request) compact() bool {
	data, copied := r.compacted[:0], 0
	copyUpTo := func(length int) {
		if more := min(length-len(data), r.size-copied); more > 0 {
			data, copied = r.frames.appendRange(data, copied, copied+more), copied+more
		}
	}
	for pos := 0; pos < len(data) || copied < r.size; {
		copyUpTo(pos + lookAhead)
		tag := data[pos]
		size, start := uvarint(data, pos+1)
		switch {
		case tag >= 0x80 || tag&5 != 0 || start < 0:
			return false
		case tag&7 == varint:
			pos = start
			continue
		case size > uint64(len(data)-start+r.size-copied):
			return false
		}
		end := start + int(size)
		if tag == 6<<3|nested && size >= largeRow {
			if at, length := cutRow(data, pos+1, end); length > 0 {
				from := copied - (len(data) - at)
				r.left = append(r.left, leftRow{uint32(at), span(from, from+length)})
				data, copied, end = data[:at], from+length, end-length
			}
		}
		if leftOut := copied - len(data); end > 64<<10+leftOut {
			return false
		}
		copyUpTo(end)
		pos = end
	}
	r.data, r.compacted = data, data
	return true
}

// cutRow looks for a large row in the keyed message whose length is at pos. If it finds one, it takes
// the row's length off the three lengths that count it, and returns where the row starts.
func cutRow(data []byte, pos, end int) (at, length int) {
	lengths := []int{pos}
	_, pos = uvarint(data, pos)
	// The worker writes a message's id and system time before its row.
	for step, tag := range [...]byte{1<<3 | nested, 1<<3 | nested, 2<<3 | varint, 4<<3 | nested} {
		if pos >= len(data) || data[pos] != tag {
			return 0, 0
		}
		n, next := uvarint(data, pos+1)
		if next < 0 || next > end || tag&7 == nested && n > uint64(end-next) {
			return 0, 0
		}
		switch step {
		case 0, 3:
			lengths, length, end = append(lengths, pos+1), int(n), next+int(n)
		case 1:
			next += int(n)
		}
		pos = next
	}
	if length < largeRow {
		return 0, 0
	}
	for _, place := range lengths {
		n, after := uvarint(data, place)
		// A varint may be padded, so nothing has to move.
		for n -= uint64(length); place < after; place, n = place+1, n>>7 {
			data[place] = byte(n) | 0x80
		}
		data[after-1] &= 0x7f
	}
	return pos, length
}

// Row returns an input's body. It may use the scratch space for that.
func (r *Request) Row(in *Input, scratch *[]byte) []byte {
	if in.Body.Start == in.Body.End {
		return r.leftRow(in.Body.Start, scratch)
	}
	return r.data[in.Body.Start:in.Body.End]
}

func (r *Request) leftRow(at uint32, scratch *[]byte) []byte {
	i, found := slices.BinarySearchFunc(r.left, at, func(row leftRow, at uint32) int { return cmp.Compare(row.at, at) })
	if !found {
		return nil
	}
	*scratch = r.frames.appendRange((*scratch)[:0], int(r.left[i].from.Start), int(r.left[i].from.End))
	return *scratch
}
