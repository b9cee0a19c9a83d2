package run

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

// results takes the rows of sinks to standard output, or those and the final state to a folder.
type results struct {
	stream *output.Stream
	folder *output.Folder // nil for standard output

	queues map[*worker.Sink]*queueResult
	tables []tableResult
	labels bool // Several sinks share standard output.
	line   []byte
}

type destination struct {
	out     io.Writer
	opening []byte // of each row's JSON object
}

type queueResult struct {
	destination
	writer *rowjson.Writer
}

type tableResult struct {
	destination
	table *worker.Table
}

// prepare opens every destination, so that a bad one is found before anything runs.
func (r *results) prepare(w *worker.Worker) (err error) {
	r.queues, r.labels = map[*worker.Sink]*queueResult{}, countSinks(w) > 1
	for _, sink := range w.Sinks() {
		queue := &queueResult{writer: rowjson.NewWriter(sink.Schema, rowjson.Plain)}
		if queue.destination, err = r.open(sink.Name, fileStem(sink.Name)); err != nil {
			return err
		}
		r.queues[sink] = queue
	}
	uses := map[string]int{}
	for _, t := range w.Tables() {
		uses[t.Name]++
	}
	for _, t := range w.Tables() {
		stem := fileStem(t.Name)
		if state.KindOf(t) == state.Internal && uses[t.Name] > 1 {
			stem += ".internal"
		}
		if !t.IsSink {
			if r.folder == nil {
				continue
			}
			stem = filepath.Join(stateFolder, stem)
		}
		to, err := r.open(t.Name, stem)
		if err != nil {
			return err
		}
		r.tables = append(r.tables, tableResult{to, t})
	}
	return nil
}

func countSinks(w *worker.Worker) int {
	count := len(w.Sinks())
	for _, t := range w.Tables() {
		if t.IsSink {
			count++
		}
	}
	return count
}

func (r *results) open(name, stem string) (destination, error) {
	switch {
	case r.folder != nil:
		out, err := r.folder.Create(stem + ".jsonl")
		return destination{out, []byte("{")}, err
	case r.labels:
		return destination{r.stream, rowjson.AppendString([]byte(`{"$sink":`), name)}, nil
	}
	return destination{r.stream, []byte("{")}, nil
}

func (r *results) write(sink *worker.Sink, row []byte) error {
	queue := r.queues[sink]
	line, err := queue.writer.Members(append(r.line[:0], queue.opening...), row)
	if err != nil {
		return fmt.Errorf("sink %s: %w", sink.Name, err)
	}
	r.line = append(line, "}\n"...)
	_, err = queue.out.Write(r.line)
	return err
}

// finish writes the tables, which are final only now.
func (r *results) finish() (err error) {
	for _, t := range r.tables {
		if t.table.IsSink {
			err = state.WriteRows(t.out, t.table, t.opening, rowjson.Plain)
		} else {
			err = state.Save(t.out, t.table)
		}
		if err != nil {
			return err
		}
	}
	if r.folder != nil {
		return r.folder.Commit()
	}
	return r.stream.Flush()
}
