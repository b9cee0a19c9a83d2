package worker

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Redeliver queues rows of a stream for just one of the computations that read it, as feeding dead letters
// back takes: the others have had them. The rows lack the columns that a derived spec adds. They hold
// the stream's watermark until they have been processed, which is at the next [Worker.Settle] or [Worker.Run].
func (w *Worker) Redeliver(computation, name string, rows ...Row) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.byName[name]
	if s == nil {
		return fmt.Errorf("the pipeline has no stream %q", name)
	}
	i := slices.IndexFunc(s.readers, func(r *reader) bool { return r.computation.name == computation })
	if i < 0 {
		return fmt.Errorf("no computation %q reads the stream %q", computation, name)
	}
	return w.inject(s, w.withAddedColumns(s, rows), s.readers[i].deliver)
}

// withAddedColumns fills those columns as the stream's producer would. The order column stays null, which keeps all the rows in order.
func (w *Worker) withAddedColumns(s *stream, rows []Row) []Row {
	declared := s.schema.WithoutAdded()
	rows = slices.Clone(rows)
	for i, row := range rows {
		cells, err := table.DecodeRow(nil, row.Data)
		if err != nil || len(cells) != len(declared.Columns) {
			continue // It is refused with the others that do not fit.
		}
		for _, name := range s.schema.Names()[len(cells):] {
			copied := table.Value{Type: table.ValueNull}
			if original := declared.Index(w.originalOf(s, name)); original >= 0 {
				copied = cells[original]
			}
			cells = append(cells, copied)
		}
		rows[i].Data = table.AppendRow(nil, cells)
	}
	return rows
}
