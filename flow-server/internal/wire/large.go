package wire

import (
	"cmp"
	"slices"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
)

// gRPC delivers a request in frames of 16 KB, and parsing wants one buffer. For a request of large
// rows that copy would double its memory, and go through RAM once more. So such rows are left in
// their frames: the buffer gets their messages with an empty row, and each row is joined only when
// its turn comes, in space that stays in the cache.
const (
	largeRow = 8 << 10
	// lookAhead is how much of a message is copied to see whether it has a large row.
	lookAhead = 1 << 10
	// maxCopied is by how much the bytes copied may exceed those left out, before a plain copy is better.
	maxCopied = 64 << 10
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
func (r *Request) compact(body mem.BufferSlice) bool {
	r.frames.hold(body)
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
		case !isCommonTag(tag) || start < 0:
			return false
		case tag&pbtag.TypeMask == pbtag.Varint:
			pos = start
			continue
		case size > uint64(len(data)-start+r.size-copied):
			return false
		}
		end := start + int(size)
		if at, length := cutRow(data, pos, end); length > 0 {
			from := copied - (len(data) - at)
			r.left = append(r.left, leftRow{uint32(at), span(from, from+length)})
			data, copied, end = data[:at], from+length, end-length
		}
		if leftOut := copied - len(data); end > maxCopied+leftOut {
			return false
		}
		copyUpTo(end)
		pos = end
	}
	r.data, r.compacted = data, data
	return true
}

// cutRow looks for a large row in the field of a request that lies between pos and end. If it finds one,
// it takes the row's length off the three lengths that count it, and returns where the row starts.
func cutRow(data []byte, pos, end int) (at, length int) {
	if end-pos < largeRow {
		return 0, 0
	}
	var lengths []int
	// The worker writes a message's id and system time before its row.
	for _, step := range [...]struct {
		tag   byte
		enter bool
	}{
		{pbtag.RequestMessages, true}, {pbtag.KeyedMessageMessage, true},
		{pbtag.MessageMessageID, false}, {pbtag.MessageSystemTimestamp, false}, {pbtag.MessagePayload, true},
	} {
		if pos >= len(data) || data[pos] != step.tag {
			return 0, 0
		}
		n, start := uvarint(data, pos+1)
		if step.tag&pbtag.TypeMask == pbtag.Varint {
			n = 0
		}
		if start < 0 || start > end || n > uint64(end-start) {
			return 0, 0
		}
		if step.enter {
			lengths = append(lengths, pos+1)
			pos, end = start, start+int(n)
		} else {
			pos = start + int(n)
		}
	}
	if end-pos < largeRow {
		return 0, 0
	}
	for _, place := range lengths {
		shorten(data, place, end-pos)
	}
	return pos, end - pos
}

// shorten subtracts from the varint at pos. A varint may be padded, so it keeps its size and nothing moves.
func shorten(data []byte, pos, by int) {
	n, end := uvarint(data, pos)
	n -= uint64(by)
	for i := pos; i < end; i++ {
		data[i] = byte(n) | 0x80
		n >>= 7
	}
	data[end-1] &= 0x7f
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
