package run

import (
	"fmt"
	"io"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/folder"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

// results takes the rows of sinks to standard output, or those and the final state to a folder.
type results struct {
	stream *output.Stream
	folder *folder.Folder // nil for standard output
	state  *state.Writer  // of the folder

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
	table    *worker.Table
	position int // among the worker's tables
}

// prepare opens every destination, so that a bad one is found before anything runs.
func (r *results) prepare(w *worker.Worker, lock string, suspends bool) (err error) {
	r.queues, r.labels = map[*worker.Sink]*queueResult{}, countSinks(w) > 1
	for _, sink := range w.Sinks() {
		queue := &queueResult{writer: rowjson.NewWriter(sink.Schema, styleOf(sink))}
		if queue.destination, err = r.open(sink.Name); err != nil {
			return err
		}
		r.queues[sink] = queue
	}
	for i, t := range w.Tables() {
		if !t.IsSink {
			continue
		}
		to, err := r.open(t.Name)
		if err != nil {
			return err
		}
		r.tables = append(r.tables, tableResult{to, t, i})
	}
	if r.folder != nil {
		r.state, err = state.NewWriter(r.folder, w.Tables(), lock, suspends)
	}
	return err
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

func (r *results) open(name string) (destination, error) {
	switch {
	case r.folder != nil:
		out, err := r.folder.Create(state.FileStem(name) + ".jsonl")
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

// rows returns the table's contents. A snapshot, which may be nil, has sorted them already.
func (t tableResult) rows(snapshot *worker.Snapshot) *worker.SavedTable {
	if snapshot != nil {
		return snapshot.Tables[t.position]
	}
	return t.table.Saved()
}

// finish writes the tables, which are final only now. The snapshot is nil unless the run is suspended.
func (r *results) finish(summary worker.Summary, snapshot *worker.Snapshot) error {
	for _, t := range r.tables {
		if err := state.WriteRows(t.out, t.rows(snapshot), t.opening, rowjson.Plain); err != nil {
			return err
		}
	}
	// Taps go to the stream even if there is a folder.
	if err := r.stream.Flush(); err != nil || r.folder == nil {
		return err
	}
	if snapshot != nil {
		return r.state.SaveSuspended(snapshot)
	}
	return r.state.SaveDrained(summary.Drained)
}
