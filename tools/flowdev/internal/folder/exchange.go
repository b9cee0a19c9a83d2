package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxOthers is how many files of the user's are worth linking.
const maxOthers = 1000

// surveyForExchange reports whether a folder may give way to another, and lists the user's files in it.
// It may not if this process is in it, or if it holds a folder of the user's, which cannot be linked.
// Nor may a folder of the user's that gets its first results.
func surveyForExchange(dir string) (others []string, ok bool) {
	ours := map[string]bool{".": true, ManifestName: true}
	for _, name := range listed(dir) {
		for ; name != "."; name = filepath.Dir(name) {
			ours[name] = true
		}
	}
	_, err := os.Lstat(filepath.Join(dir, ManifestName))
	hasResults := err == nil
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil || isAt(info, ".") || !isOwned(info):
			return errors.ErrUnsupported
		case ours[name]:
			return nil
		case !hasResults || info.IsDir() || len(others) == maxOthers:
			return errors.ErrUnsupported
		}
		others = append(others, name)
		return nil
	})
	return others, err == nil
}

func isOwned(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// linkFiles gives files a second name in another folder. They stay the same files, also to whoever has them open.
// It fails where a new result has the name of one.
func linkFiles(from, to string, names []string) error {
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777); err != nil {
			return err
		}
		if err := step(os.Link(filepath.Join(from, name), filepath.Join(to, name))); err != nil {
			return err
		}
	}
	return nil
}

// removeLinks takes from a folder's spare the files that the folder has too.
func removeLinks(dir string) {
	spare := spareOf(dir)
	var links []string
	_ = fs.WalkDir(os.DirFS(spare), ".", func(name string, _ fs.DirEntry, _ error) error {
		link, linkErr := os.Lstat(filepath.Join(spare, name))
		file, fileErr := os.Lstat(filepath.Join(dir, name))
		if linkErr == nil && fileErr == nil && os.SameFile(link, file) {
			links = append(links, name)
		}
		return nil
	})
	_ = removeFiles(spare, links) // What stays does no harm.
}

// removeSpare removes only links and listed files, in case a file of the user's came into the folder at the last moment.
func removeSpare(dir string) {
	spare := spareOf(dir)
	removeLinks(dir)
	if removeFiles(spare, listed(spare)) == nil && removeFiles(spare, []string{ManifestName}) == nil {
		_ = step(syscall.Rmdir(spare))
	}
}
