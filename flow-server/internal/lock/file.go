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

const extension = ".lock"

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
