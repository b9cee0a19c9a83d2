package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

// twoFlags ends every message about a folder that cannot give the results of one run.
const twoFlags = "to go on exactly where a run stopped, save it with --suspend and load it with --resume"

// openSaved opens a folder of an earlier run, and gives the lock's verdicts on the code that has changed since.
func (f *files) openSaved(dir string) (*state.Saved, error) {
	saved, err := state.Open(dir)
	if err != nil {
		return nil, err
	}
	var findings []spec.Finding
	switch {
	case saved.Lock == "":
	case f.report.Lock == "":
		f.console.Printf("note: without the code of a Go package, the shapes that %s records cannot be checked", dir)
	default:
		f.nextLock, findings = spec.CompareLocks(filepath.Join(saved.Dir, state.LockFile), saved.Lock, f.report.Lock, f.options.Accept)
	}
	for _, finding := range findings {
		f.console.Printf("%v", finding)
	}
	if spec.HasErrors(findings) {
		saved.Close()
		return nil, errors.New("the code does not fit what the folder holds, so nothing was run")
	}
	return saved, nil
}

// bindResumed takes all that a folder has. The tables that have files of their own are bound by now.
func (f *files) bindResumed(ctx context.Context, dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return errors.New("there is no such folder; a first run takes only --suspend")
	}
	saved, err := f.openSaved(dir)
	if err != nil {
		return err
	}
	defer saved.Close()
	if !saved.Suspended() {
		// The files stay open, so the run may replace them.
		defer func(others []os.FileInfo) { f.read = others }(f.read)
		return f.bindStates(ctx, saved)
	}
	f.console.Progress("loading " + dir)
	f.resumed, err = saved.Snapshot(ctx, func(t *worker.SavedTable) bool {
		replaced := slices.ContainsFunc(f.tables, func(given *target) bool { return f.isSavedAs(given, t) })
		if replaced {
			f.console.Printf("note: --table takes the place of the saved %s", t.Name)
		}
		return replaced
	})
	return err
}

// isSavedAs reports whether a saved table is that of a target.
func (f *files) isSavedAs(t *target, saved *worker.SavedTable) bool {
	isInternal := saved.Value == nil && saved.ProtoType == ""
	if saved.Orphaned || isInternal != (t.role == internalRole) || t.role&tableRoles == 0 {
		return false
	}
	return saved.Path != "" && saved.Path == t.path ||
		slices.ContainsFunc(f.targets, func(user *target) bool { return user.sharesTable(t) && user.fullName() == saved.Name })
}

// resumedTable returns what a suspended run has saved for a target, or nil.
func (f *files) resumedTable(t *target) *worker.SavedTable {
	if f.resumed == nil {
		return nil
	}
	if at := slices.IndexFunc(f.resumed.Tables, func(saved *worker.SavedTable) bool { return f.isSavedAs(t, saved) }); at >= 0 {
		return f.resumed.Tables[at]
	}
	return nil
}

// resumedSchema returns the schema that a source had in a suspended run, or nil.
func (f *files) resumedSchema(source *target) *table.Schema {
	if f.resumed == nil {
		return nil
	}
	return f.resumed.Streams[source.fullName()].Schema
}

// bindSavedState takes the states of a folder, and nothing else.
func (f *files) bindSavedState(ctx context.Context, dir string) error {
	saved, err := f.openSaved(dir)
	if err != nil {
		return err
	}
	defer saved.Close()
	return f.bindStates(ctx, saved)
}

func (f *files) bindStates(ctx context.Context, saved *state.Saved) error {
	paths := saved.StateFiles()
	if len(paths) == 0 && !saved.Described {
		return fmt.Errorf("%s holds no saved state", saved.Dir)
	}
	for _, path := range paths {
		err := f.bindTable(ctx, "", path)
		// The lock has had its say on a state that the code has dropped.
		if unknown, ok := errors.AsType[*unknownStateError](err); ok && saved.Lock != "" && f.report.Lock != "" {
			f.console.Printf("warning: the saved state %q is not loaded, since the code has none of that name", unknown.name)
		} else if err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
	}
	f.console.Printf("%s", whatIsMissing(saved))
	return nil
}

// unknownStateError is about a file of saved state whose header names no state of the pipeline.
type unknownStateError struct {
	error
	name string
}

// whatIsMissing says how a run that loads only the states of a folder differs from one that never stopped.
func whatIsMissing(saved *state.Saved) string {
	switch {
	case saved.Suspended():
		return fmt.Sprintf("warning: --table loads only the states of %s, and not its pending timers (%d), watermarks and clock; "+
			"--resume loads all that --suspend saved", saved.Dir, saved.PendingTimers())
	case !saved.Described:
		return fmt.Sprintf("note: %s has only states: any timers of the run that saved them were fired or dropped at its end; %s", saved.Dir, twoFlags)
	case len(saved.Drained()) == 0:
		return fmt.Sprintf("note: %s is from a run that was drained; no timer was fired or dropped, but its watermarks and clock are not kept; %s", saved.Dir, twoFlags)
	}
	var parts []string
	for _, d := range saved.Drained() {
		if d.Visited > 0 {
			parts = append(parts, fmt.Sprintf("keys visited by %s: %d", d.Stream, d.Visited))
		} else {
			parts = append(parts, fmt.Sprintf("timers of %s: %d fired, %d dropped", d.Stream, d.Fired, d.Dropped))
		}
	}
	return fmt.Sprintf("warning: %s is from a run that was drained at the end of its input (%s); %s", saved.Dir, strings.Join(parts, "; "), twoFlags)
}

// reportResumed says what the worker has taken from a suspended run, and then lets go of that.
func (r *runner) reportResumed(w *worker.Worker, inputs []worker.Input) {
	resumed := r.files.resumed
	if resumed == nil {
		return
	}
	r.files.resumed = nil
	r.console.Printf("resuming %s %s", r.options.Resume, describeSnapshot(resumed))
	for _, note := range w.ResumeNotes() {
		r.warn("%s", note)
	}
	given := map[string]int{}
	for _, in := range inputs {
		given[in.Source]++
	}
	for _, t := range r.files.targets.playing(sourceRole) {
		had, has := len(resumed.Streams[t.fullName()].Partitions), given[t.fullName()]
		if r.options.Suspend && 0 < has && has < had {
			r.warn("the source %v has %d partitions, and the %d without a file hold its watermark back until a run with --out", t, had, had-has)
		}
	}
}

func describeSnapshot(s *worker.Snapshot) string {
	keys, timers := 0, 0
	for _, t := range s.Tables {
		keys += t.Rows.Len()
	}
	for _, t := range s.Timers {
		timers += len(t.Pending)
	}
	return fmt.Sprintf("at %s; rows of state: %d, pending timers: %d", s.Clock.Format(time.RFC3339), keys, timers)
}

// reportSuspended says what was saved. If timers wait, it adds how far each source has come, since that is what they wait for.
func (r *runner) reportSuspended(s *worker.Snapshot) {
	r.console.Printf("suspended %s", describeSnapshot(s))
	if slices.ContainsFunc(s.Timers, func(t *worker.SavedTimers) bool { return len(t.Pending) > 0 }) {
		for _, t := range r.files.targets.playing(sourceRole) {
			if watermark := s.Streams[t.fullName()].Watermark; watermark > 0 {
				r.console.Printf("the watermark of %v stands at %s", t, time.Unix(int64(watermark), 0).UTC().Format(time.RFC3339))
			} else {
				r.console.Printf("the watermark of %v has not moved, since a partition of it has had no rows", t)
			}
		}
	}
}
