package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/folder"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
)

// Saved is a folder that an earlier run wrote. No other run replaces it until it is closed.
type Saved struct {
	Dir string
	// Lock is that of the code which wrote the folder, or empty if that is not known.
	Lock string
	// Described is false for version 1, which has only the states.
	Described bool

	run     run
	release func()
}

// Open opens a folder of any version. It also takes the folder of states inside one.
func Open(dir string) (*Saved, error) {
	if parent := filepath.Dir(filepath.Clean(dir)); filepath.Base(dir) == Folder && !hasManifest(dir) && hasManifest(parent) {
		dir = parent
	}
	release, err := folder.Hold(dir)
	if err != nil {
		return nil, err
	}
	s := &Saved{Dir: dir, release: release}
	if err := s.readManifest(); err != nil {
		release()
		return nil, err
	}
	return s, nil
}

func hasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, folder.ManifestName))
	return err == nil
}

func (s *Saved) readManifest() error {
	manifest, err := folder.ReadManifest(s.Dir)
	if manifest == nil {
		if _, statErr := os.Stat(filepath.Join(s.Dir, LockFile)); err == nil && statErr == nil {
			return fmt.Errorf("%s has lost its %s, which tells of its timers and watermarks; copy the whole folder", s.Dir, folder.ManifestName)
		}
		return err
	}
	s.Described = true
	if err := json.Unmarshal(manifest.Run, &s.run); err != nil {
		return s.damaged(err)
	}
	if !slices.Contains(manifest.Files, LockFile) {
		return nil
	}
	file, err := os.Open(filepath.Join(s.Dir, LockFile))
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(input.Decode(file))
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s is empty", file.Name())
	}
	s.Lock = string(text)
	return err
}

func (s *Saved) damaged(cause error) error {
	return fmt.Errorf("%s is damaged: %w", filepath.Join(s.Dir, folder.ManifestName), cause)
}

// Close lets other runs replace the folder. Files that are open stay readable.
func (s *Saved) Close() { s.release() }

// Suspended tells a run that was suspended from one that was drained.
func (s *Saved) Suspended() bool { return s.run.Suspended != nil }

// Drained returns what the end of the input did in a drained run.
func (s *Saved) Drained() []worker.Drained { return s.run.Drained }

// PendingTimers counts the timers of a suspended run.
func (s *Saved) PendingTimers() (count int) {
	for _, t := range s.run.Suspended.Timers {
		count += t.Count
	}
	return count
}

// StateFiles returns the paths of the files of states.
func (s *Saved) StateFiles() []string {
	dir := filepath.Join(s.Dir, Folder)
	if info, err := os.Stat(dir); !s.Described && (err != nil || !info.IsDir()) {
		dir = s.Dir
	}
	names, _ := fs.Glob(os.DirFS(dir), "[^.]*.jsonl")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// Snapshot reads a suspended run, without the tables that skip accepts.
func (s *Saved) Snapshot(ctx context.Context, skip func(*worker.SavedTable) bool) (*worker.Snapshot, error) {
	snapshot := s.run.Suspended.Snapshot
	if snapshot.Clock.IsZero() || snapshot.Streams == nil || s.run.Suspended.Tables == nil || s.run.Suspended.Timers == nil {
		return nil, s.damaged(errors.New(`a suspended run needs "clock", "streams", "tables" and "timers"`))
	}
	for _, t := range s.run.Suspended.Tables {
		if skip(&t.SavedTable) {
			continue
		}
		err := s.read(ctx, t.listing, t.Key != nil, func(f *input.File) (_ int, err error) {
			err = readRows(ctx, f, &t.SavedTable)
			return t.Rows.Len(), err
		})
		if err != nil {
			return nil, err
		}
		snapshot.Tables = append(snapshot.Tables, &t.SavedTable)
	}
	for _, t := range s.run.Suspended.Timers {
		err := s.read(ctx, t.listing, t.Key != nil, func(f *input.File) (_ int, err error) {
			t.Pending, err = readTimers(ctx, f, t.Key, t.room(f))
			return len(t.Pending), err
		})
		if err != nil {
			return nil, err
		}
		snapshot.Timers = append(snapshot.Timers, &t.SavedTimers)
	}
	return &snapshot, nil
}

// read opens a listed file, and checks the number of rows that parse finds in it.
func (s *Saved) read(ctx context.Context, l listing, hasKey bool, parse func(*input.File) (int, error)) error {
	if !hasKey || !filepath.IsLocal(l.File) {
		return s.damaged(fmt.Errorf("the entry for %.256q needs a key and a file in the folder", l.File))
	}
	f, err := input.Open(ctx, filepath.Join(s.Dir, l.File), input.Saved, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := ReadHeader(f); err != nil {
		return err
	}
	count, err := parse(f)
	if err == nil && count != l.Count {
		err = fmt.Errorf(`%s has %d rows, but %d were saved; if you meant that, change its "count" in %s`, f.Name, count, l.Count, folder.ManifestName)
	}
	return err
}

// room returns how many rows to allocate for. A damaged count cannot ask for more than the file could hold.
func (l listing) room(f *input.File) int {
	const shortestRow = len(`{"k":0,"v":0}`)
	return max(0, min(l.Count, int(f.Info.Size())/shortestRow))
}

func readRows(ctx context.Context, f *input.File, t *worker.SavedTable) error {
	return eachRow(ctx, f, t.Key, cmp.Or(t.Value, opaque), func(key, value []byte) (err error) {
		if t.Value == nil {
			value, err = opaqueBytes(value)
		}
		t.Rows.Add(key, value)
		return err
	})
}

// Version1Files returns the files of states in a folder that flowdev wrote before there were manifests.
// Such a file is named after the state in its header.
func Version1Files(ctx context.Context, dir string) (names []string) {
	found, _ := fs.Glob(os.DirFS(dir), Folder+"/[^.]*.jsonl")
	for _, name := range found {
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		f, err := input.Open(ctx, filepath.Join(dir, name), input.Saved, nil)
		if err != nil {
			continue
		}
		if header, _ := ReadHeader(f); header != nil {
			stem := Folder + "/" + FileStem(header.Name)
			if name == stem+".jsonl" || name == stem+internalSuffix+".jsonl" {
				names = append(names, name)
			}
		}
		f.Close()
	}
	return names
}
