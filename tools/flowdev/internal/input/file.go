// Package input reads rows from files and pipes, and works out their schema.
//
// A [File] is read twice. [Scan] previews it to find its columns: all of a regular file, and the head
// of a pipe, which is kept. A [Reader] then builds its rows in the chosen schema. Both get each row as a
// map of columns from the type records, which hides the three formats.
package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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

	file  *os.File
	owned bool
	start int64 // of a regular file
	pipe  *pipe // of anything else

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
	row.Set(a.Column, value)
}

// Open opens a file, or takes stdin. The fallback is the format of a file whose extension names
// none; without either, the first bytes of the data decide. Open waits for a pipe's first data.
func Open(ctx context.Context, path string, fallback Format, stdin *os.File) (_ *File, err error) {
	f := &File{Name: "standard input", Format: cmp.Or(FormatOf(path), fallback), file: stdin}
	if path != Stdin {
		if f.file, err = openUnlessDone(ctx, path); err != nil {
			return nil, err
		}
		f.Name, f.owned = path, true
	}
	if err := f.prepare(ctx, filepath.Ext(path)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) prepare(ctx context.Context, extension string) (err error) {
	switch f.Info, err = f.file.Stat(); {
	case err != nil:
		return err
	case f.Info.IsDir():
		return fmt.Errorf("%s is a folder, not a file of rows", f.Name)
	case f.Format == "" && extension != "":
		return fmt.Errorf("%s: cannot read %s files; we read %s. If it is one of those, name it with --format",
			f.Name, extension, readable)
	case f.Live():
		f.pipe, err = newPipe(ctx, f.file)
	default:
		f.start, err = f.file.Seek(0, io.SeekCurrent)
	}
	if err != nil || f.Format != "" {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(f.preview(), 4096))
	f.Format = guessFormat(start)
	if errors.Is(err, errMoreToCome) {
		return nil
	}
	return err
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
func (f *File) preview() io.Reader {
	if f.pipe != nil {
		return Decode(f.pipe.preview())
	}
	return f.content()
}

// content returns all the data. For a pipe, it can be called only once.
func (f *File) content() io.Reader {
	if f.pipe != nil {
		return Decode(io.MultiReader(bytes.NewReader(f.pipe.head), f.pipe))
	}
	return Decode(io.NewSectionReader(f.file, f.start, math.MaxInt64-f.start))
}

// Decode turns a file with a byte-order mark into UTF-8, and passes any other on byte for byte.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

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
