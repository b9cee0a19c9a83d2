package batch

import (
	"hash/fnv"

	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// addColumns gives the row at draft[start:] the columns that derivation has added to its stream. The lane is locked.
func (l *lane) addColumns(draft []byte, start int, sources []int, parent int32) []byte {
	l.declaredRow = append(l.declaredRow[:0], draft[start:]...)
	cells, _ := table.DecodeRow(l.rowCells[:0], l.declaredRow) // An encoder has just written it.
	for _, source := range sources {
		if source == plan.FromParentKey {
			cells = append(cells, l.batch.hashOfKey(parent))
		} else {
			cells = append(cells, cells[source])
		}
	}
	l.rowCells = cells
	return table.AppendRow(draft[:start], cells)
}

// hashOfKey must be the same in every process and release, since a swift step's outputs are computed again.
func (b *batch) hashOfKey(input int32) table.Value {
	hash := fnv.New64a()
	hash.Write(b.request.Bytes(b.request.Inputs[input].Key))
	return table.Value{Type: table.ValueUint64, Bits: hash.Sum64()}
}
