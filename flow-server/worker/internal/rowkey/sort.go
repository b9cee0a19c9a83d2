package rowkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// sortItem stands for a key by bytes that sort as its cells do. Their first 16 are in the item
// itself, since with a million keys the time goes to fetching the rest from memory.
type sortItem struct {
	high, low       uint64
	start, end, row int
}

const headSize = 16

// Sort orders valid keys by the given columns.
func Sort(keys []string, columns []int) {
	SortBy(keys, columns, func(dst []byte, key string) []byte { return append(dst, key...) })
}

// SortBy is [Sort] for rows that each have a key, which appendKey gives.
func SortBy[Row any](rows []Row, columns []int, appendKey func(dst []byte, row Row) []byte) {
	items := make([]sortItem, len(rows))
	sortable := make([]byte, 0, len(rows)*headSize)
	var key, other []byte
	var cells []table.Value
	for i, row := range rows {
		key = appendKey(key[:0], row)
		cells = Cells(cells[:0], key)
		start := len(sortable)
		for _, at := range columns {
			sortable = appendSortable(sortable, cells[at])
		}
		var head [headSize]byte
		copy(head[:], sortable[start:])
		items[i] = sortItem{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), start, len(sortable), i}
	}
	unsorted := slices.Clone(rows)
	slices.SortFunc(items, func(a, b sortItem) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		if order := bytes.Compare(sortable[a.start:a.end], sortable[b.start:b.end]); order != 0 {
			return order
		}
		key, other = appendKey(key[:0], unsorted[a.row]), appendKey(other[:0], unsorted[b.row])
		return bytes.Compare(key, other)
	})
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
