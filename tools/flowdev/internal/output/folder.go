// Package output writes results: a [Folder] takes files that appear all at once, a [Stream] takes
// lines for a reader that may stall, and a [Console] takes messages and a line of progress.
package output

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

const bufferSize = 64 << 10

// Folder collects files that appear under their names only when all of them are complete.
type Folder struct {
	path    string
	inputs  []os.FileInfo
	pending []pendingFile
}

type pendingFile struct {
	file   *renameio.PendingFile
	buffer *bufio.Writer
}

// NewFolder returns a Folder that refuses to replace any of the inputs.
func NewFolder(path string, inputs []os.FileInfo) *Folder { return &Folder{path: path, inputs: inputs} }

// Create starts the file at a path within the folder.
func (f *Folder) Create(name string) (io.Writer, error) {
	path := filepath.Join(f.path, name)
	if info, err := os.Stat(path); err == nil {
		if slices.ContainsFunc(f.inputs, func(input os.FileInfo) bool { return os.SameFile(info, input) }) {
			return nil, fmt.Errorf("%s is an input of this run and would be overwritten: give --out another folder", path)
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("cannot write %s: it exists and is not a regular file", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil { //nolint:gosec // The umask decides.
		return nil, err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(file, bufferSize)
	f.pending = append(f.pending, pendingFile{file, buffer})
	return buffer, nil
}

// Commit puts every file in place. A full disk is found before the first one is.
func (f *Folder) Commit() error {
	for _, p := range f.pending {
		if err := p.buffer.Flush(); err != nil {
			return err
		}
	}
	for _, p := range f.pending {
		if err := p.file.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes what has not been committed.
func (f *Folder) Discard() {
	for _, p := range f.pending {
		_ = p.file.Cleanup() // At worst a hidden temporary file stays.
	}
}
