package state

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/folder"
)

// The parts of a saved folder, beside the files of the sinks.
const (
	// Folder has a file for each state.
	Folder = "state"
	// LockFile has the lock of the code that wrote the state.
	LockFile = Folder + "/shapes.lock"
	// Only a suspended run has these.
	sinksFolder   = "tables"
	timersFolder  = "timers"
	orphansFolder = "orphans"
)

// FileStem turns "computation/name" into the name of a file, without its extension.
func FileStem(name string) string { return url.PathEscape(strings.Replace(name, "/", ".", 1)) }

// run is what a folder's manifest says of the run that wrote it.
type run struct {
	Drained   []worker.Drained `json:"drained,omitempty"`
	Suspended *suspended       `json:"suspended,omitempty"`
}

// suspended is a snapshot, with a file in place of each list of rows or timers.
type suspended struct {
	worker.Snapshot
	Tables []tableFile  `json:"tables"`
	Timers []timersFile `json:"timers"`
}

type tableFile struct {
	worker.SavedTable
	listing
}

type timersFile struct {
	worker.SavedTimers
	listing
}

// listing has the number of a file's rows, by which one that was cut short is told.
type listing struct {
	File  string `json:"file"`
	Count int    `json:"count"`
}

// Writer saves what a run leaves, and commits the folder.
type Writer struct {
	folder *folder.Folder
	lock   string
	tables []*worker.Table
	// names and files go with tables. The name is empty for a table that is not saved.
	names []string
	files []io.Writer
}

// NewWriter creates the files of the tables now, so that a bad one is found before anything runs. The lock may be empty.
func NewWriter(to *folder.Folder, tables []*worker.Table, lock string, suspends bool) (*Writer, error) {
	w := &Writer{to, lock, tables, make([]string, len(tables)), make([]io.Writer, len(tables))}
	uses := map[string]int{}
	for _, t := range tables {
		uses[t.Name]++
	}
	for i, t := range tables {
		switch stem := FileStem(t.Name); {
		case t.IsSink && !suspends:
			continue
		case t.IsSink:
			w.names[i] = path.Join(sinksFolder, stem+".jsonl")
		case kindOf(t.Value, t.ProtoType) == Internal && uses[t.Name] > 1:
			w.names[i] = path.Join(Folder, stem+internalSuffix+".jsonl")
		default:
			w.names[i] = path.Join(Folder, stem+".jsonl")
		}
		var err error
		if w.files[i], err = to.Create(w.names[i]); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// internalSuffix tells an internal state from a table of the same name.
const internalSuffix = ".internal"

// SaveDrained saves the state of a run whose input has ended.
func (w *Writer) SaveDrained(drained []worker.Drained) error {
	for i, t := range w.tables {
		if t.IsSink {
			continue
		}
		if err := save(w.files[i], t.Saved()); err != nil {
			return err
		}
	}
	return w.commit(run{Drained: drained})
}

// SaveSuspended saves a snapshot of the worker whose tables the Writer has.
func (w *Writer) SaveSuspended(snapshot *worker.Snapshot) error {
	s := &suspended{Snapshot: *snapshot, Tables: []tableFile{}, Timers: []timersFile{}}
	for i, t := range snapshot.Tables {
		name, out, err := w.tableFile(i, t)
		if err == nil {
			err = save(out, t)
		}
		if err != nil {
			return err
		}
		s.Tables = append(s.Tables, tableFile{*t, listing{name, t.Rows.Len()}})
	}
	for _, t := range snapshot.Timers {
		if len(t.Pending) == 0 {
			continue
		}
		name := path.Join(timersFolder, FileStem(t.Stream)+".jsonl")
		out, err := w.folder.Create(name)
		if err == nil {
			err = saveTimers(out, t)
		}
		if err != nil {
			return err
		}
		s.Timers = append(s.Timers, timersFile{*t, listing{name, len(t.Pending)}})
	}
	return w.commit(run{Suspended: s})
}

// tableFile returns the file of a snapshot's i-th table. Orphans come last, and may share a name with any other.
func (w *Writer) tableFile(i int, t *worker.SavedTable) (name string, out io.Writer, err error) {
	if !t.Orphaned {
		return w.names[i], w.files[i], nil
	}
	name = path.Join(orphansFolder, fmt.Sprintf("%d.%s.jsonl", i-len(w.tables)+1, FileStem(t.Name)))
	out, err = w.folder.Create(name)
	return name, out, err
}

func (w *Writer) commit(r run) error {
	if w.lock != "" {
		out, err := w.folder.Create(LockFile)
		if err == nil {
			_, err = io.WriteString(out, w.lock)
		}
		if err != nil {
			return err
		}
	}
	var description strings.Builder
	encoder := json.NewEncoder(&description)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	return w.folder.Commit(json.RawMessage(description.String()))
}
