// Package folder replaces the results in a folder as a whole, and leaves alone whatever else is there.
//
// The manifest, flowdev.json, lists the files that flowdev wrote. Only those are ever deleted.
//
// While a run lasts, its files have no names (scratch.go), so a kill leaves nothing behind. [Folder.Commit]
// names them in a staging folder, and then takes one of two ways (replace.go):
//
//   - A folder is exchanged with the staged one in a single system call. Files of the user's are linked into that first (exchange.go).
//   - Where that cannot be, the folder keeps its place. Renaming the staging folder commits, and the files then move in one by one.
//
// Whoever uses the folder next first completes or removes what a kill has left half done. See [Hold].
package folder

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const bufferSize = 256 << 10

// Folder collects files that appear only when all of them are complete.
type Folder struct {
	path    string
	inputs  []os.FileInfo
	pending []*pendingFile
	earlier []string
}

type pendingFile struct {
	name   string
	file   *os.File
	buffer *bufio.Writer
}

// New returns a Folder that refuses to replace any of the inputs. If the folder has no manifest,
// earlier lists the files in it that are known to be flowdev's.
func New(path string, inputs []os.FileInfo, earlier []string) (*Folder, error) {
	resolved, err := resolve(path)
	if err != nil {
		return nil, err
	}
	release, err := Hold(resolved)
	if err != nil {
		return nil, err
	}
	defer release()
	f := &Folder{path: resolved, inputs: inputs, earlier: earlier}
	old, err := f.oldFiles()
	if err != nil {
		return nil, err
	}
	for _, name := range old {
		if err := f.checkReplaceable(name); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// resolve returns the absolute path without symbolic links, so that a link to a folder stays one.
func resolve(path string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, path), err
}

// oldFiles lists what an earlier run wrote, without the manifest.
func (f *Folder) oldFiles() ([]string, error) {
	manifest, err := ReadManifest(f.path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; so as not to harm what is there, write to another folder", err)
	case manifest == nil:
		return f.earlier, nil
	}
	return manifest.Files, nil
}

func (f *Folder) checkReplaceable(name string) error {
	for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
		if info, err := os.Lstat(filepath.Join(f.path, parent)); err == nil && !info.IsDir() {
			return fmt.Errorf("cannot write in %s: it is a file or a link, not a folder", filepath.Join(f.path, parent))
		}
	}
	path := filepath.Join(f.path, name)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case slices.ContainsFunc(f.inputs, func(input os.FileInfo) bool { return os.SameFile(info, input) }):
		return fmt.Errorf("%s is an input of this run and would be overwritten: write to another folder", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot write %s: it exists and is not a regular file", path)
	}
	return nil
}

// Create starts the file at a slash-separated path within the folder.
func (f *Folder) Create(name string) (io.Writer, error) {
	if slices.Contains(f.names(), name) {
		return nil, fmt.Errorf("two results would both be written to %s; rename one", filepath.Join(f.path, name))
	}
	if len(filepath.Base(name)) > maxName {
		return nil, fmt.Errorf("cannot write %s: its name is longer than %d bytes", name, maxName)
	}
	if err := f.checkReplaceable(name); err != nil {
		return nil, err
	}
	file, err := newScratch(nearestFolder(f.path))
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", f.path, err)
	}
	p := &pendingFile{name, file, bufio.NewWriterSize(file, bufferSize)}
	f.pending = append(f.pending, p)
	return p.buffer, nil
}

// maxName is the longest name that file systems take.
const maxName = 255

// nearestFolder returns the path itself, or the closest of its parents that exists.
func nearestFolder(path string) string {
	for {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func (f *Folder) names() []string {
	names := make([]string, len(f.pending))
	for i, p := range f.pending {
		names[i] = p.name
	}
	return names
}

// Commit replaces the earlier results with the created files, and a manifest that has the description.
// A full disk is found before anything is replaced.
func (f *Folder) Commit(description json.RawMessage) error {
	manifest := Manifest{version, slices.Sorted(slices.Values(f.names())), description}
	out, err := f.Create(ManifestName)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(manifest); err != nil {
		return err
	}
	for _, p := range f.pending {
		if err := errors.Join(p.buffer.Flush(), p.file.Sync()); err != nil {
			return fmt.Errorf("writing %s: %w", filepath.Join(f.path, p.name), err)
		}
	}
	return f.replace()
}

// Close frees the files, which are lost unless they have been committed.
func (f *Folder) Close() {
	for _, p := range f.pending {
		_ = p.file.Close() // Commit has synced what it keeps.
	}
}
