package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
)

const (
	repository = "github.com/flowgo/flowgo/"
	tool       = repository + "tools/flowdev"
	goVersion  = "1.26.0"
)

// module is the Go module that a project lies in.
type module struct {
	importPath string   // of the project's folder
	newFile    []byte   // the go.mod to write, if there was none
	flowdev    string   // the command that runs flowdev there
	steps      []string // commands that the module needs before it builds
}

func moduleOf(dir string) (*module, error) {
	dir, err := absolute(dir)
	if err != nil {
		return nil, err
	}
	root := findAbove(dir, "go.mod")
	if root == "" {
		return newModule(dir)
	}
	name := filepath.Join(root, "go.mod")
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse(name, text, nil)
	if err != nil {
		return nil, err
	}
	if file.Module == nil {
		return nil, fmt.Errorf("%s names no module", name)
	}
	m := &module{importPath: path.Join(file.Module.Mod.Path, strings.TrimPrefix(dir, root)), flowdev: "flowdev"}
	if err := gomodule.CheckImportPath(m.importPath); err != nil {
		return nil, fmt.Errorf("choose another name for the folder, which Go cannot import: %w", err)
	}
	if slices.ContainsFunc(file.Tool, func(t *modfile.Tool) bool { return t.Path == tool }) {
		m.flowdev = "go tool flowdev"
	}
	if clone := findClone(); clone != "" && !strings.Contains(string(text), repository) {
		step := "go mod edit"
		for _, name := range cloneModules(clone) {
			step += " \\\n    -replace " + quote(repository+name+"="+relative(root, filepath.Join(clone, name)))
		}
		m.steps = append(m.steps, step)
	}
	return m, nil
}

var notInModulePath = regexp.MustCompile(`[^a-z0-9]+`)

// newModule makes a go.mod that takes flowgo from where this program came from: a clone, or published versions.
func newModule(dir string) (*module, error) {
	name := strings.Trim(notInModulePath.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
	m := &module{importPath: "example.com/" + name, flowdev: "go tool flowdev"}
	if gomodule.CheckPath(m.importPath) != nil {
		m.importPath = "example.com/pipeline"
	}
	text := fmt.Sprintf("module %s\n\ngo %s\n\ntool %s\n", m.importPath, goVersion, tool)
	if clone := findClone(); clone != "" {
		for _, name := range cloneModules(clone) {
			text += fmt.Sprintf("\nreplace %s => %s\n", repository+name, modfile.AutoQuote(relative(dir, filepath.Join(clone, name))))
		}
	} else if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if strings.HasPrefix(dep.Path, repository) && gomodule.Check(dep.Path, dep.Version) == nil {
				text += fmt.Sprintf("\nrequire %s %s\n", dep.Path, dep.Version)
			}
		}
	}
	m.newFile = []byte(text)
	if findAbove(dir, "go.work") != "" {
		m.steps = append(m.steps, "go work use .")
	}
	return m, nil
}

// findClone returns the clone of flowgo that this program was built from, if it is still there.
func findClone() string {
	_, source, _, _ := runtime.Caller(0)
	if !filepath.IsAbs(source) {
		return ""
	}
	return findAbove(source, filepath.Join("flow-core", "go.mod"))
}

func cloneModules(clone string) []string {
	files, _ := fs.Glob(os.DirFS(clone), "*/go.mod")
	var names []string
	for _, file := range files {
		if name := path.Dir(file); name != "examples" {
			names = append(names, name)
		}
	}
	return names
}

// absolute is filepath.Abs, but leaves the working folder as the system does, even if that was entered by a link.
func absolute(dir string) (string, error) {
	if filepath.IsAbs(dir) || filepath.IsLocal(dir) {
		return filepath.Abs(dir)
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, dir), err
}

// relative spells a folder for the go.mod in root, so that the file holds wherever the two are moved together.
func relative(root, folder string) string {
	way, _ := filepath.Rel(root, folder) // Both are absolute.
	if filepath.IsLocal(way) {
		return "./" + way
	}
	return way
}

// findAbove returns the nearest folder, from dir upwards, that holds a file, or "".
func findAbove(dir, file string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

var plainWord = regexp.MustCompile(`^[\w./=@:-]+$`)

// quote returns a word as it is typed into a shell.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
