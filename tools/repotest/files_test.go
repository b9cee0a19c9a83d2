package repotest

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// checkout returns the repository's files. A copy of this module alone has nothing to test.
func checkout(t *testing.T) fs.FS {
	t.Helper()
	root := os.DirFS("../..")
	if _, err := fs.Stat(root, "go.work"); err != nil {
		t.Skip("this module is not in a checkout of the repository")
	}
	return root
}

// files returns the text of the files with this extension by path, from the folders that Go builds.
func files(t *testing.T, root fs.FS, extension string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if base := entry.Name(); entry.IsDir() && (base == "testdata" || base[0] == '.' || base[0] == '_') {
			return fs.SkipDir
		}
		if path.Ext(name) != extension {
			return nil
		}
		text, err := fs.ReadFile(root, name)
		found[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
