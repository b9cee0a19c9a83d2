// Package scaffold writes the files of a new project: the templates in the folder project, and a go.mod
// if the project lies in no module yet (module.go).
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

// The suffix keeps the go command from taking the templates for a package.
const templateSuffix = ".tmpl"

//go:embed project
var templates embed.FS

type file struct {
	path    string
	content []byte
}

// Result tells what was written and what the user does next.
type Result struct {
	Files []string
	// Steps are shell commands.
	Steps []string
}

// Write starts a project in dir, within the Go module that dir belongs to or else a new one.
// If any of the files exists, it writes none.
func Write(dir string) (*Result, error) {
	m, err := moduleOf(dir)
	if err != nil {
		return nil, err
	}
	files, err := render(dir, m)
	if err != nil {
		return nil, err
	}
	result := &Result{Steps: append(m.steps, "go mod tidy", "go test ./...", m.flowdev+" run .", m.flowdev+" check .")}
	dir = filepath.Clean(dir)
	if dir != "." {
		result.Steps = slices.Insert(result.Steps, 0, "cd "+quote(dir))
	}
	var taken []string
	for _, f := range files {
		if _, err := os.Lstat(f.path); err == nil {
			taken = append(taken, f.path)
		}
		result.Files = append(result.Files, f.path)
	}
	if len(taken) > 0 {
		return nil, fmt.Errorf("nothing was written, since these files exist: %s", strings.Join(taken, ", "))
	}
	for i, f := range files {
		if err := f.create(); err != nil {
			for _, written := range files[:i] {
				os.Remove(written.path)
			}
			return nil, err
		}
	}
	return result, nil
}

func render(dir string, m *module) ([]file, error) {
	var files []file
	if m.newFile != nil {
		files = append(files, file{filepath.Join(dir, "go.mod"), m.newFile})
	}
	err := fs.WalkDir(templates, "project", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		t, err := template.ParseFS(templates, name)
		if err != nil {
			return err
		}
		var content bytes.Buffer
		err = t.Execute(&content, struct{ ImportPath string }{m.importPath})
		name = strings.TrimSuffix(strings.TrimPrefix(name, "project/"), templateSuffix)
		files = append(files, file{filepath.Join(dir, name), content.Bytes()})
		return err
	})
	return files, err
}

func (f file) create() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(f.content)
	if err = errors.Join(err, out.Close()); err != nil {
		os.Remove(f.path)
	}
	return err
}
