package rowkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// sortItem stands for a key by the first 16 of some bytes that sort as its cells do.
// With a million keys, the time would otherwise go to fetching them from memory.
type sortItem struct {
	high, low uint64
	row       int
}

const headSize = 16

// SortedBy returns rows in the order of some columns of their keys, which are valid. It makes room for count of them at once.
func SortedBy[Row any](rows iter.Seq[Row], count int, columns []int, keyOf func(Row) string) []Row {
	unsorted, items := make([]Row, 0, count), make([]sortItem, 0, count)
	// The bytes of row i that its item has no room for are tails[ends[i]:ends[i+1]].
	var sortable, tails []byte
	ends := make([]int, 1, count+1)
	var cells []table.Value
	for row := range rows {
		cells, sortable = Cells(cells[:0], raw.View(keyOf(row))), sortable[:0]
		for _, at := range columns {
			sortable = appendSortable(sortable, cells[at])
		}
		var head [headSize]byte
		tails = append(tails, sortable[copy(head[:], sortable):]...)
		items = append(items, sortItem{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), len(unsorted)})
		unsorted, ends = append(unsorted, row), append(ends, len(tails))
	}
	slices.SortFunc(items, func(a, b sortItem) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		if order := bytes.Compare(tails[ends[a.row]:ends[a.row+1]], tails[ends[b.row]:ends[b.row+1]]); order != 0 {
			return order
		}
		return cmp.Compare(keyOf(unsorted[a.row]), keyOf(unsorted[b.row]))
	})
	sorted := make([]Row, len(items))
	for i, item := range items {
		sorted[i] = unsorted[item.row]
	}
	return sorted
}

// Sorted is [SortedBy] for bare keys.
func Sorted(keys []string, columns []int) []string {
	return SortedBy(slices.Values(keys), len(keys), columns, func(key string) string { return key })
}

const signBit = 1 << 63

// appendSortable appends bytes that sort by a cell's type and then by its value, whatever follows them.
func appendSortable(dst []byte, v table.Value) []byte {
	dst = append(dst, byte(v.Type))
	switch v.Type {
	case table.ValueInt64:
		return binary.BigEndian.AppendUint64(dst, v.Bits^signBit)
	case table.ValueDouble:
		return binary.BigEndian.AppendUint64(dst, sortableDouble(v.Bits))
	case table.ValueString, table.ValueAny, table.ValueComposite:
		// Two zeros end the text, so a zero within it is followed by a one.
		for _, c := range v.Bytes {
			dst = append(dst, c)
			if c == 0 {
				dst = append(dst, 1)
			}
		}
		return append(dst, 0, 0)
	}
	return binary.BigEndian.AppendUint64(dst, v.Bits)
}

// sortableDouble puts NaN first and makes the two zeros equal, as [cmp.Compare] does.
func sortableDouble(bits uint64) uint64 {
	switch f := math.Float64frombits(bits); {
	case math.IsNaN(f):
		return 0
	case f < 0:
		return ^bits
	}
	return bits | signBit
}
