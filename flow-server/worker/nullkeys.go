package worker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// keyer builds the keys of one input, and notes the columns that have been null in all its rows.
type keyer struct {
	*rowkey.Builder
	hadRows    bool
	alwaysNull []int
}

func (k *keyer) note(key []table.Value) {
	if k.hadRows && len(k.alwaysNull) == 0 {
		return
	}
	for i := 0; !k.hadRows && i < len(key); i++ {
		k.alwaysNull = append(k.alwaysNull, i)
	}
	k.hadRows = true
	k.alwaysNull = slices.DeleteFunc(k.alwaysNull, func(i int) bool { return key[i].Type != table.ValueNull })
}

// checkKeys fails if no row of some input had one of its key columns. Flow would run that without a
// word, with all those rows under one key, where they meet none of another input's.
func (w *Worker) checkKeys() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var faults []error
	for _, c := range w.computations {
		for _, in := range c.inputs {
			for _, i := range c.keyers[in.stream].alwaysNull {
				column := c.spec.GroupBy.Columns[i].Name
				if column == table.OrderColumn {
					continue // It is null only where the caller stands in for the producer.
				}
				faults = append(faults, fmt.Errorf("computation %q is keyed by %q, but no row of its input %q has that column",
					c.name, w.originalOf(in.stream, column), in.stream.name))
			}
		}
	}
	return errors.Join(faults...)
}

// originalOf returns the column that an added key column is a copy of, or else the column itself.
func (w *Worker) originalOf(s *stream, column string) string {
	if s.owner == nil || !table.IsAdded(column) {
		return column
	}
	return s.owner.spec.CopiedColumns[s.name][column]
}
