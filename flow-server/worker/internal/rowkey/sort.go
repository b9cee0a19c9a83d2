package rowkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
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

// Sort orders valid keys by the given columns.
func Sort(keys []string, columns []int) { SortBy(keys, columns, raw.View) }

// SortBy is [Sort] for rows that each have a key.
func SortBy[Row any](rows []Row, columns []int, keyOf func(Row) []byte) {
	items := make([]sortItem, len(rows))
	// The bytes of row i that its item has no room for are tails[ends[i]:ends[i+1]].
	var sortable, tails []byte
	ends := make([]int, len(rows)+1)
	var cells []table.Value
	for i, row := range rows {
		cells, sortable = Cells(cells[:0], keyOf(row)), sortable[:0]
		for _, at := range columns {
			sortable = appendSortable(sortable, cells[at])
		}
		var head [headSize]byte
		tails = append(tails, sortable[copy(head[:], sortable):]...)
		items[i], ends[i+1] = sortItem{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), i}, len(tails)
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
		return bytes.Compare(keyOf(rows[a.row]), keyOf(rows[b.row]))
	})
	unsorted := slices.Clone(rows)
	for i, item := range items {
		rows[i] = unsorted[item.row]
	}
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
