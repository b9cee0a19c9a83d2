package lock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const (
	extension = ".lock"
	usualName = "pipeline" + extension
)

// FileOf returns the name of the lock that belongs to a config: pipeline.lock for pipeline.yson.
func FileOf(config string) string {
	if filepath.Ext(config) == extension {
		return config + extension
	}
	return strings.TrimSuffix(config, filepath.Ext(config)) + extension
}

// Read returns the lock in a file, or else the reason why it cannot. Both are nil if there is no such file.
func Read(file string) (*Stored, *finding.Finding) {
	root, err := spec.LoadTree(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return fromTree(file, root, err)
}

// Nearby returns another config's lock from the folder of a file, or nil if none there has a computation of
// the pipeline. It protects a config that has no lock yet: one for another environment, or one that was renamed.
func Nearby(file string, pipeline *Lock) *Stored {
	dir := filepath.Dir(file)
	names, _ := fs.Glob(os.DirFS(dir), "*"+extension)
	for _, name := range append([]string{usualName}, names...) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		stored, _ := Read(path) // Other tools have files with this extension too.
		if stored != nil && stored.sharesComputation(pipeline) {
			return stored
		}
	}
	return nil
}

func (l *Lock) sharesComputation(other *Lock) bool {
	return len(unionOf(l.Computations, other.Computations)) < len(l.Computations)+len(other.Computations)
}

// Write replaces a file with the lock, whole or not at all. It reports whether that changed anything.
func (l *Lock) Write(file string) (changed bool, err error) {
	text := l.Text()
	if old, err := os.ReadFile(file); err == nil && string(old) == text {
		return false, nil
	}
	// Several configs may share one lock through links, which a rename would cut.
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	return true, renameio.WriteFile(file, []byte(text), 0o666, renameio.WithTempDir(filepath.Dir(file)))
}
