package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

// bindDefaults gives each target that got no file its namesake in testdata.
func (f *files) bindDefaults(ctx context.Context) error {
	folder := filepath.Join(f.options.Dir, defaultsFolder)
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, t := range f.targets.playing(^internalRole) {
		if err := f.bindDefaultSchema(folder, entries, t); err != nil {
			return err
		}
		if err := f.bindDefaultRows(ctx, folder, entries, t); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) bindDefaultSchema(folder string, entries []os.DirEntry, t *target) error {
	if f.schemas[t] != nil {
		return nil
	}
	path, err := namesake(folder, entries, f.targets.playing(^internalRole), t, schemaSuffix)
	if path == "" {
		return err
	}
	return f.readSchema(t, path)
}

func (f *files) bindDefaultRows(ctx context.Context, folder string, entries []os.DirEntry, t *target) error {
	if t.role&(sourceRole|externalRole) == 0 || f.rows[t] != nil || f.resumedTable(t) != nil {
		return nil
	}
	if t.role == sourceRole && (f.options.Resume != "" || f.hasLetters) {
		return nil // The earlier run may have read the sample, whose rows would then count twice.
	}
	switch path, err := namesake(folder, entries, f.targets.playing(t.role|sourceRole), t, ""); {
	case path == "":
		return err
	case t.role == sourceRole:
		return f.bindInput(ctx, t.fullName(), path)
	default:
		return f.bindTableAmong(ctx, targets{t}, t.fullName(), path)
	}
}

// namesake returns the file that is called COMPUTATION.NAME or, where that is enough to tell the
// target from its rivals, NAME. A suffix comes before the extension. It returns "" for none.
func namesake(folder string, entries []os.DirEntry, rivals targets, t *target, suffix string) (string, error) {
	stems := []string{state.FileStem(t.fullName())}
	if t.declared != "" {
		stems = append(stems, state.FileStem(t.declared))
	}
	if found := rivals.named(t.shortName()); found.areOne() && found[0].sharesTable(t) {
		stems = append(stems, t.shortName())
	}
	for _, stem := range stems {
		var readable, others []string
		for _, entry := range entries {
			name := entry.Name()
			switch bare, _ := input.SplitName(name); {
			case entry.IsDir() || bare != stem+suffix:
			case input.SyntaxOf(name) != "":
				readable = append(readable, filepath.Join(folder, name))
			default:
				others = append(others, filepath.Join(folder, name))
			}
		}
		if len(readable) > 1 {
			return "", fmt.Errorf("more than one file is named after %v: %s; keep one, or choose with a flag", t, strings.Join(readable, ", "))
		}
		// A file of another format is returned so that it is refused rather than overlooked.
		if found := append(readable, others...); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", nil
}
