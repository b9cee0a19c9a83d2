package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"unicode"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

func (r *runner) loadTables(ctx context.Context, w *worker.Worker) error {
	loaded := map[*worker.Table]bool{}
	for i, t := range r.files.tables {
		table := w.Table(t.computation, t.local)
		if table == nil {
			return fmt.Errorf("%s: the class of %s has no state", r.fileNames(t), t.computation)
		}
		if loaded[table] && i >= r.files.firstDefault {
			continue // The table has its rows, under another of its names.
		}
		loaded[table] = true
		r.acceptDeclaredKey(t, table.Key, table.Value)
		r.console.Progress("loading " + r.fileNames(t))
		for _, file := range r.files.rows[t] {
			if err := state.Load(ctx, table, file); err != nil {
				return err
			}
		}
		r.console.Printf("loaded %v from %s; rows: %d", t, r.fileNames(t), table.Len())
	}
	return nil
}

// partitions returns a partition for each file of each source.
func (r *runner) partitions(w *worker.Worker) ([]worker.Input, error) {
	var inputs []worker.Input
	var empty targets
	for _, source := range w.Sources() {
		t := r.files.targets.playing(sourceRole).where(func(t *target) bool { return t.fullName() == source.Name })[0]
		if r.files.rows[t] == nil && !source.Random {
			empty = append(empty, t)
		}
		for _, file := range r.files.rows[t] {
			if source.Schema == nil {
				r.warn("%s has no rows with a column", file.Name)
				continue
			}
			rows, err := file.NewReader(source.Schema, append([]string{weightColumn}, queueColumns...)...)
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, worker.Input{Source: source.Name, Table: tableName(file.Name), Live: file.Live(), Read: r.feed(file, rows)})
		}
		if r.files.rows[t] != nil && source.Schema != nil {
			r.console.Printf("reading %v from %s as %.400v", t, r.fileNames(t), source.Schema)
		}
	}
	return inputs, r.reportEmpty(empty, len(w.Sources()))
}

// tableName returns the name of the static table that a file stands for.
func tableName(path string) string {
	stem, extension := input.SplitName(filepath.Base(path))
	if len(extension) > 1 && unicode.IsDigit(rune(extension[1])) {
		return stem + extension // It is the fraction of a time.
	}
	return stem
}

func (r *runner) feed(file *input.File, rows *input.Reader) func() (worker.Row, error) {
	first := true
	return func() (worker.Row, error) {
		data, err := rows.Read()
		if first && errors.Is(err, io.EOF) {
			r.warn("%s has no rows", file.Name)
		}
		first = false
		return worker.Row{Data: data, EventTime: rows.EventTime()}, err
	}
}

// reportEmpty warns of the sources that have no file. It is an error if that leaves nothing to run on.
func (r *runner) reportEmpty(empty targets, sources int) error {
	if r.files.hasLetters {
		return nil
	}
	for _, t := range empty {
		if r.options.Resume != "" {
			r.console.Printf("note: the source %v has no input; a resumed run reads only what --input gives", t)
			continue
		}
		advice := fmt.Sprintf("the source %v has no input: give --input %v=FILE, or add %s", t, t,
			filepath.Join(r.options.Dir, defaultsFolder, state.FileStem(t.String())+".jsonl"))
		if len(empty) == sources && len(r.options.Tables) == 0 {
			return errors.New(advice)
		}
		r.warn("%s", advice)
	}
	return nil
}
