package worker

import (
	"errors"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// On a cluster, the rows that read_delays holds back stay in their queue, and the next job reads them again.
// A resumed run reads only new input, so a snapshot keeps them.

// unread returns a partition's rows that have not been published, as the caller gave them.
func (s *source) unread(p *partition) []UnreadRow {
	var rows []UnreadRow
	save := func(r *record) {
		cells := rowkey.Cells(nil, r.payload)[:len(s.given.Columns)]
		if s.givenWriteTime >= 0 {
			cells[s.givenWriteTime] = table.Value{Type: table.ValueNull}
		}
		rows = append(rows, UnreadRow{table.AppendRow(nil, cells), r.event, r.system})
	}
	for _, row := range p.held {
		save(row.record)
	}
	for i := range p.queue {
		save(&p.queue[i])
	}
	return rows
}

// pushUnread queues those rows again at their old offsets. Their columns are found by name.
func (w *Worker) pushUnread(s *source, index int, saved SavedStream) error {
	unread, p := saved.Partitions[index].Unread, s.partitions[index]
	if len(unread) == 0 {
		return nil
	}
	if s.given == nil {
		return &MissingSchemaError{"source", s.Name}
	}
	was := opaque.Unwrap(saved.Schema)
	if was == nil || uint64(len(unread)) > p.offset {
		return errors.New("they do not agree with their source's schema and offset")
	}
	positions := rowkey.Positions(was, s.given)
	rows := make([]Row, len(unread))
	for i, row := range unread {
		if err := logical.Validate(was, row.Data); err != nil {
			return err
		}
		cells := rowkey.Pick(nil, rowkey.Cells(nil, row.Data), positions)
		rows[i] = Row{table.AppendRow(nil, cells), toTime(row.EventTime), toTime(row.WriteTime)}
	}
	p.offset -= uint64(len(rows))
	return w.push(s.stream, index, rows)
}
