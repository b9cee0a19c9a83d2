package wire

import (
	"cmp"
	"slices"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
)

// A long string of an output is copied neither into the draft nor into the response. It cannot change,
// so gRPC may send it from where it is. The draft has a gap of its length, which keeps every size
// and place as it would be, and the response is cut at that place to take the string in.

// moveGaps follows the latest row, which started at from, to its final place.
func (d *Draft) moveGaps(from, by int) {
	for i := d.firstGap(from); i < len(d.Gaps); i++ {
		d.Gaps[i].At += by
	}
}

// firstGap returns the index of the first gap that starts at pos or later.
func (d *Draft) firstGap(pos int) int {
	if n := len(d.Gaps); n == 0 || d.Gaps[n-1].At < pos {
		return n
	}
	i, _ := slices.BinarySearchFunc(d.Gaps, pos, func(gap rowcodec.Gap, pos int) int { return cmp.Compare(gap.At, pos) })
	return i
}

// DropGaps forgets the gaps that lie beyond the draft's bytes, as those of a row that was not added do.
func (d *Draft) DropGaps() { d.Gaps = slices.Delete(d.Gaps, d.firstGap(len(d.Bytes)), len(d.Gaps)) }

// appendDraft appends a span of a draft to b, which came from room.
func (r *Response) appendDraft(b []byte, draft *Draft, s Span) []byte {
	pos := int(s.Start)
	for _, gap := range draft.Gaps[draft.firstGap(pos):] {
		if gap.At >= int(s.End) {
			break
		}
		b = append(b, draft.Bytes[pos:gap.At]...)
		r.inserts = append(r.inserts, rowcodec.Gap{At: len(*r.segment) - len(r.free) + len(b), Text: gap.Text})
		r.size += len(gap.Text)
		pos = gap.At + len(gap.Text)
	}
	return append(b, draft.Bytes[pos:s.End]...)
}

// addSegment adds a segment to those that are done, cut around the strings that belong inside it.
func (r *Response) addSegment(rest mem.Buffer) {
	pos := 0
	for _, insert := range r.inserts {
		var before mem.Buffer
		before, rest = mem.SplitUnsafe(rest, insert.At-pos)
		r.done, pos = append(r.done, before, mem.SliceBuffer(raw.View(insert.Text))), insert.At
	}
	r.done, r.inserts = append(r.done, rest), r.inserts[:0]
}
