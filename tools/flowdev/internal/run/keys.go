package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
)

// checkKeyColumns fails if the files of a source show that no row has a column that some computation is
// keyed by. The worker finds that too, but only at the end of the run, and it knows no file.
func (r *runner) checkKeyColumns(ctx context.Context) error {
	for _, t := range r.files.targets.playing(sourceRole) {
		keyed := r.keyColumnsOf(t)
		lacking := input.Lacking(ctx, slices.Sorted(maps.Keys(keyed)), r.files.rows[t]...)
		if len(lacking) == 0 {
			continue
		}
		survey, err := input.Scan(ctx, nil, r.files.rows[t]...)
		if err != nil {
			return err
		}
		column := lacking[0]
		return fmt.Errorf("%s: computation %q is keyed by %q, but no row of %v has that column%s",
			r.fileNames(t), keyed[column], column, t, r.adviseOnColumn(t, column, survey))
	}
	return nil
}

// keyColumnsOf returns the columns of a source that are part of a key, each with a computation that has that key.
func (r *runner) keyColumnsOf(source *target) map[string]string {
	reader, stream := r.config.Computations[source.computation], r.copiedTo(source)
	if len(reader.Sources) > 1 {
		return nil // The stream may get the column from another source.
	}
	keyed := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(r.config.Computations)) {
		c := r.config.Computations[id]
		if !slices.Contains(c.Inputs, stream) {
			continue
		}
		key := table.Concat(c.Key)
		for _, column := range key.WithoutComputed().WithoutAdded().Names() {
			keyed[column] = id
		}
		for _, added := range key.Names() {
			if column := reader.Copies[stream][added]; column != "" {
				keyed[column] = id
			}
		}
	}
	maps.DeleteFunc(keyed, func(column, _ string) bool { return slices.Contains(queueColumns, column) })
	return keyed
}

// adviseOnColumn names the columns of the data that may have been meant: those that the stream has no use for.
func (r *runner) adviseOnColumn(source *target, column string, survey *table.Survey) string {
	if survey.Has(column) {
		return "; it is null wherever it stands"
	}
	stream := r.copiedTo(source)
	used := setOf(table.Concat(r.config.Streams[stream], r.report.Streams[stream]).Names())
	spare := slices.DeleteFunc(slices.Clone(survey.Names()), func(name string) bool { return used[name] })
	switch hint := spec.Suggest(column, spare); {
	case hint != "" || len(spare) == 0:
		return hint
	case len(spare) == 1:
		return fmt.Sprintf("; is it the rows' %.256q, which nothing reads?", spare[0])
	}
	return fmt.Sprintf("; nothing reads the rows' %.256q", spare[:min(len(spare), maxListed)])
}

// acceptDeclaredKey lets the files of a table call its key columns what the code does. Where the inputs
// of a join name their own keys, the table's columns have names that derivation has made up.
func (r *runner) acceptDeclaredKey(t *target, key, values *table.Schema) {
	isValue := setOf(table.Concat(values).Names()) // Internal state has no such schema.
	var aliases []input.Alias
	declared := key.WithDeclaredNames().Names()
	for i, stored := range key.Names() {
		if stored != declared[i] {
			aliases = append(aliases, input.Alias{Name: declared[i], Column: stored, Keep: isValue[declared[i]]})
		}
	}
	for _, file := range r.files.rows[t] {
		file.Aliases = aliases
	}
}
