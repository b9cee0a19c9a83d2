// Package input reads rows from files and pipes, and works out their schema.
//
// A [File] is read twice. [Scan] previews it to find its columns: all of a regular file, and the head
// of a pipe, which is kept. [Skim] stops early where only known columns count.
// A [Reader] then builds its rows in the chosen schema. Both get each row as a
// map of columns from the type records, which hides the syntax. Package cell then reads the values.
//
// format.go and guess.go choose the syntax, and decode.go unpacks the bytes. yt's JSON is in json.go,
// markup.go and spelling.go, its DSV in dsv.go, and a spreadsheet's CSV in csv.go and layout.go.
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is an open file or pipe of rows.
type File struct {
	// Name is what messages call it.
	Name   string
	Format Format
	Info   os.FileInfo
	// Aliases apply to the rows that are read from now on.
	Aliases []Alias
	// Warn, if set, takes each warning about the file once.
	Warn func(format string, args ...any)
	// Drop, if set, lets rows have columns that their schema lacks. It is asked about each once, by the goroutine that reads.
	Drop func(column string) error

	file  *os.File
	owned bool
	start int64 // of a regular file
	pipe  *pipe // of anything else

	gzipped bool
	scanned bool // for a schema
	skimmed bool // the scan stopped early
	named   bool // the syntax, by the user
	guessed bool // the syntax, from the data
	header  *yson.Node
	warned  map[string]bool

	expected map[string]bool
	folded   map[string]string // the expected columns, by foldName
	packed   map[string]bool   // the columns that yt writes as bytes, whatever they hold

	spelling spelling // of JSON
	table    *layout  // of CSV

	letters []Letter // if not nil, their messages are the rows
}

// Alias is another name by which a row may give a column.
type Alias struct {
	Name, Column string
	// Keep says that Name is a column too, so that the value fills both.
	Keep bool
}

func (a Alias) apply(row *yson.Node) {
	value := row.Get(a.Name)
	if value == nil || row.Get(a.Column) != nil {
		return
	}
	if !a.Keep {
		row.Delete(a.Name)
	}
	row.Set(a.Column, value.Clone())
}

// Open opens a file, or takes stdin. Without a format, the file's extension decides, and without
// that the first bytes of the data. Open waits for a pipe's first data.
func Open(ctx context.Context, path string, format Format, stdin *os.File) (_ *File, err error) {
	f := &File{Name: "standard input", Format: format, file: stdin, named: format.Syntax != ""}
	f.Format.Syntax = cmp.Or(format.Syntax, SyntaxOf(path))
	if path != Stdin {
		if f.file, err = openUnlessDone(ctx, path); err != nil {
			return nil, err
		}
		f.Name, f.owned = path, true
	}
	_, extension := SplitName(path)
	if err = f.prepare(ctx, extension); err == nil {
		err = f.inspect()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) prepare(ctx context.Context, extension string) (err error) {
	switch f.Info, err = f.file.Stat(); {
	case err != nil:
	case f.Info.IsDir():
		return fmt.Errorf("%s is a folder, not a file of rows", f.Name)
	case f.Format.Syntax == "" && extension != "":
		return fmt.Errorf("%s: cannot read %s files; we read %s. If it is one of those, name it with --format",
			f.Name, extension, readable)
	case f.Format.Syntax == SchemafulDSV && f.Format.Columns == nil:
		return fmt.Errorf("%s does not name its columns; list them, as in %s", f.Name, f.advise("columns=[id;text]"))
	case f.Live():
		f.pipe, err = newPipe(ctx, f.file)
	default:
		f.start, err = f.file.Seek(0, io.SeekCurrent)
	}
	return err
}

// inspect learns what the first bytes of the data say.
func (f *File) inspect() error {
	magic, _ := io.ReadAll(io.LimitReader(f.rawPreview(), int64(len(gzipMagic)))) // An error comes again below.
	f.gzipped = string(magic) == gzipMagic
	start, err := f.sample()
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if f.Format.Syntax == "" {
		f.Format.Syntax, f.guessed = guessSyntax(start), true
	}
	if encoded := f.Format.EncodeUTF8; encoded != nil {
		f.spelling = asText
		if *encoded {
			f.spelling = asBytes
		}
	}
	f.readHeader(start)
	return nil
}

// sample returns the start of the data.
func (f *File) sample() ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(f.preview(), 64<<10))
	if errors.Is(err, errMoreToCome) {
		return start, nil
	}
	return start, err
}

// Expect names columns that the rows are likely to have. They tell a header from a title, and a table from prose.
func (f *File) Expect(columns ...string) {
	if f.expected == nil {
		f.expected, f.folded = map[string]bool{}, map[string]string{}
	}
	for _, name := range columns {
		f.expected[name], f.folded[foldName(name)] = true, name
	}
	if !f.named && f.Format.Syntax == Text {
		f.reconsiderText()
	}
}

func (f *File) warn(format string, args ...any) {
	if f.Warn == nil || f.warned[format] {
		return
	}
	if f.warned == nil {
		f.warned = map[string]bool{}
	}
	f.warned[format] = true
	f.Warn(format, args...)
}

// advise returns the flag that gives a setting to this file.
func (f *File) advise(setting string) string {
	format := "<" + setting + ">" + strings.TrimSuffix(string(f.Format.Syntax), "l") // yt's name for JSON Lines is json.
	if f.owned && !f.Live() {
		format = f.Name + "=" + format
	}
	return "--format '" + strings.ReplaceAll(format, "'", `'\''`) + "'"
}

// Live reports whether rows may be slow to come: the file is a pipe or a terminal.
func (f *File) Live() bool { return f.letters == nil && !f.Info.Mode().IsRegular() }

// Close releases the file.
func (f *File) Close() {
	if f.pipe != nil {
		f.pipe.stop(nil)
	}
	if f.owned {
		_ = f.file.Close() // It was only read.
	}
}

// preview returns all of a regular file, or what has come of a pipe, as often as it is called.
func (f *File) preview() io.Reader { return f.decode(f.rawPreview()) }

func (f *File) rawPreview() io.Reader {
	if f.pipe != nil {
		return f.pipe.preview()
	}
	// The decoder asks for 4 KiB at a time, and each system call also wakes Go's monitor thread.
	return bufio.NewReaderSize(io.NewSectionReader(f.file, f.start, math.MaxInt64-f.start), 512<<10)
}

// content returns all the data. For a pipe, it can be called only once.
func (f *File) content() io.Reader {
	if f.pipe != nil {
		return f.decode(io.MultiReader(bytes.NewReader(f.pipe.head), f.pipe))
	}
	return f.preview()
}

// openUnlessDone is os.Open for a path that may be a named pipe, which opens only once it has a writer.
func openUnlessDone(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result, 1)
	go func() {
		file, err := os.Open(path)
		opened <- result{file, err}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
