package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
)

// Formats holds the values of the flag --format, each [NAME=]FORMAT.
type Formats struct {
	// byName has the format for all files under "".
	byName map[string]input.Format
}

// String returns nothing, since the flag has no default.
func (*Formats) String() string { return "" }

// Type names the flag's value in help.
func (*Formats) Type() string { return "FORMAT" }

// Set adds a format.
func (f *Formats) Set(arg string) error {
	// A file's name may hold an =, and so do the settings.
	beforeSettings, _, _ := strings.Cut(arg, "<")
	name, text := "", arg
	if i := strings.LastIndex(beforeSettings, "="); i >= 0 {
		name, text = arg[:i], arg[i+1:]
	}
	format, err := input.ParseFormat(text)
	if err != nil {
		return err
	}
	if f.byName == nil {
		f.byName = map[string]input.Format{}
	}
	f.byName[name] = format
	return nil
}

// binding is a file on the command line.
type binding struct{ name, path string }

func (o *Options) bindings() (all []binding) {
	for _, arg := range slices.Concat(o.Inputs, o.Tables) {
		name, path := splitBinding(arg)
		all = append(all, binding{name, path})
	}
	return all
}

func (o *Options) checkFormats() error {
	for name := range o.Format.byName {
		_, err := os.Stat(name)
		if name != "" && err != nil && !slices.ContainsFunc(o.bindings(), func(b binding) bool { return b.name == name || b.path == name }) {
			return fmt.Errorf("--format %s=...: no --input or --table has that name, and there is no such file", name)
		}
	}
	return nil
}

// formatOf returns the format that the user has given for a file, if any.
func (f *files) formatOf(path string) input.Format {
	formats, bindings := f.options.Format.byName, f.options.bindings()
	for name, format := range formats {
		if name != "" && filepath.Clean(name) == filepath.Clean(path) {
			return format
		}
	}
	common, own := formats[""], input.SyntaxOf(path)
	i := slices.IndexFunc(bindings, func(b binding) bool { return b.path == path })
	if i < 0 { // The file is in testdata or in a saved folder.
		if own == "" || own == common.Syntax {
			return common
		}
		return input.Format{}
	}
	if format, ok := formats[bindings[i].name]; ok && bindings[i].name != "" {
		return format
	}
	// One format cannot be meant for files of several kinds. Any text may be in a .log or a .txt, though.
	mixed := slices.ContainsFunc(bindings, func(b binding) bool { return input.SyntaxOf(b.path) != own && !isFolder(b.path) })
	if mixed && common.Syntax != "" && own != "" && own != input.Text && own != common.Syntax {
		f.console.Warnf("%s is read as %s, since the files are of several kinds; --format %[1]s=%[3]s would apply to it", path, own, common.Syntax)
		return input.Format{}
	}
	return common
}
