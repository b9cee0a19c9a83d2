package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// The folders that exist during a commit. The first two lie inside the one that is replaced.
const (
	stagingName   = ".flowdev-staging"   // incomplete, and so to be removed
	committedName = ".flowdev-committed" // complete, and so to be moved in
	// The third lies beside it. Before the exchange it has the new files, and afterwards the old ones.
	spareSuffix = ".flowdev-spare"
)

func spareOf(dir string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+spareSuffix)
}

// afterStep lets a test kill the process between any two changes of a commit.
var afterStep = func() {}

// step returns the error of a change that has just been made.
func step(err error) error {
	afterStep()
	return err
}

// Hold keeps other runs from replacing a folder until release is called, and repairs what a killed one has left.
func Hold(dir string) (release func(), err error) {
	if dir, err = resolve(dir); err != nil {
		return nil, err
	}
	release, err = lock(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	if err := tidy(dir); err != nil {
		release()
		return nil, fmt.Errorf("a run was killed while it saved %s, and its work cannot be completed: %w", dir, err)
	}
	return release, nil
}

// lock waits for a folder. It tries again if the folder was exchanged meanwhile.
func lock(dir string) (release func(), err error) {
	for {
		file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return nil, err
		}
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // Some file systems have no locks.
		locked, err := file.Stat()
		if err != nil || isAt(locked, dir) {
			return func() { _ = file.Close() }, nil
		}
		_ = file.Close()
	}
}

func isAt(info os.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

// tidy brings a folder from any point of a commit to its beginning or its end.
func tidy(dir string) error {
	// What cannot be removed does no harm, and the folder may be read-only.
	_ = step(os.RemoveAll(filepath.Join(dir, stagingName)))
	removeSpare(dir)
	if _, err := os.Lstat(filepath.Join(dir, committedName)); err != nil {
		return nil
	}
	return moveIn(dir, listed(dir))
}

func (f *Folder) replace() error {
	if err := step(os.MkdirAll(f.path, 0o777)); err != nil {
		return err
	}
	release, err := Hold(f.path)
	if err != nil {
		return err
	}
	defer release()
	old, err := f.oldFiles()
	if err != nil {
		return err
	}
	// Freeing a large file takes long. While it is open, that waits until the commit is over.
	for _, name := range old {
		if file, err := os.OpenFile(filepath.Join(f.path, name), os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			defer file.Close()
		}
	}
	others, exchangeable := surveyForExchange(f.path)
	staging := filepath.Join(f.path, stagingName)
	if err := f.stage(staging); err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	// The staged folder may become the real one, which nobody else may use before the old one is gone.
	releaseStaged, err := lock(staging)
	if err != nil {
		return err
	}
	defer releaseStaged()

	if spare := spareOf(f.path); exchangeable && step(os.Rename(staging, spare)) == nil {
		if linkFiles(f.path, spare, others) == nil && step(exchange(spare, f.path)) == nil {
			removeSpare(f.path)
			return nil
		}
		removeLinks(f.path)
		staging = spare
	}
	if err := step(os.Rename(staging, filepath.Join(f.path, committedName))); err != nil {
		return err
	}
	return moveIn(f.path, old)
}

// stage gives the pending files their names in a new folder. They and it get the permissions of what they replace.
func (f *Folder) stage(staging string) error {
	for _, p := range f.pending {
		if err := f.checkReplaceable(p.name); err != nil {
			return err
		}
		path := filepath.Join(staging, p.name)
		if err := step(os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
			return err
		}
		if err := step(nameScratch(p.file, path)); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(staging), ".", func(name string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Stat(filepath.Join(f.path, name)); err == nil && statErr == nil {
			_ = os.Chmod(filepath.Join(staging, name), info.Mode()) // Some file systems have no permissions.
		}
		return err
	})
}

// removeFiles removes files, and the folders within dir that this leaves empty. It follows no link out of dir.
func removeFiles(dir string, names []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := step(root.Remove(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
			if info, err := root.Lstat(parent); err == nil && info.IsDir() {
				_ = step(root.Remove(parent)) // It fails unless the folder is empty.
			}
		}
	}
	return nil
}

// moveIn completes a commit. The manifest moves last, so until then both lists of files are known.
func moveIn(dir string, old []string) error {
	committed := filepath.Join(dir, committedName)
	manifest, err := ReadManifest(committed)
	if err != nil {
		return err
	}
	if manifest != nil {
		stale := slices.DeleteFunc(slices.Clone(old), func(name string) bool { return slices.Contains(manifest.Files, name) })
		if err := removeFiles(dir, stale); err != nil {
			return err
		}
		for _, name := range append(manifest.Files, ManifestName) {
			if err := moveFile(filepath.Join(committed, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return step(os.RemoveAll(committed))
}

// moveFile does nothing if the file has moved already.
func moveFile(from, to string) error {
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return step(os.Rename(from, to))
}
