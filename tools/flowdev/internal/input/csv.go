package input

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cell"
)

// csvRows reads CSV and TSV.
type csvRows struct {
	file   *File
	source *rowLimiter
	reader *csv.Reader // nil until the header is read
	above  int         // lines above the header
	line   int

	header []string // as it is written
	names  []string // by field, up to the last that has one
	row    textRow
}

func (r *csvRows) next() (*yson.Node, int, error) {
	if r.reader == nil {
		if err := r.start(); err != nil {
			return nil, r.line, err
		}
	}
	for {
		fields, err := r.read()
		if err != nil {
			return nil, r.line, err
		}
		if countFilled(fields) > 0 {
			return &r.row.Node, r.line, r.fill(fields)
		}
	}
}

// start passes over the lines above the header, and reads that.
func (r *csvRows) start() error {
	f := r.file
	l, err := f.layout()
	if err != nil {
		return err
	}
	r.source.macLineEnds = l.macLineEnds
	buffered := bufio.NewReaderSize(r.source, 64<<10)
	for r.above < l.line-1 {
		if _, err := buffered.ReadString('\n'); err != nil {
			return fmt.Errorf("there is no header on line %d: %s", l.line, err.Error())
		}
		r.above++
	}
	r.reader = csv.NewReader(buffered)
	r.reader.Comma, r.reader.TrimLeadingSpace = l.separator, l.padded
	r.reader.FieldsPerRecord, r.reader.ReuseRecord = -1, true
	header, err := r.read()
	for err == nil && countFilled(header) == 0 {
		header, err = r.read()
	}
	if err != nil {
		return err
	}
	if f.Format.HeaderLine == 0 && l.matches == 0 && slices.ContainsFunc(header, isNumber) {
		return fmt.Errorf("the row has a number, so it may not be the header; add a row of column names, or give its line with %s",
			f.advise(fmt.Sprint("header_line=", r.line)))
	}
	if f.Format.HeaderLine == 0 && l.titled {
		f.warn("%s: the header is on line %d, and what stands above it is skipped; header_line in --format names another", f.Name, r.line)
	}
	r.header = slices.Clone(header)
	return r.nameColumns()
}

func isNumber(text string) bool {
	return isFinite(new(cell.GuessShown(text, true)))
}

// nameColumns gives each field the expected name that differs from its own only in case, or else its own.
func (r *csvRows) nameColumns() error {
	if len(r.header) > maxColumns {
		return errTooManyColumns
	}
	written, taken := map[string]bool{}, map[string]bool{}
	for _, name := range r.header {
		written[strings.TrimSpace(name)] = true
	}
	for _, name := range r.header {
		if !r.file.expected[name] {
			name = strings.TrimSpace(name)
		}
		if expected := r.file.folded[foldName(name)]; expected != "" && !r.file.expected[name] && !written[expected] {
			name = expected
		}
		if taken[name] {
			return fmt.Errorf("the header has the column %.256q twice", name)
		}
		taken[name] = name != ""
		r.names = append(r.names, name)
	}
	for r.names[len(r.names)-1] == "" {
		r.names = r.names[:len(r.names)-1]
	}
	return nil
}

func (r *csvRows) read() ([]string, error) {
	r.source.size, r.source.separators = 0, 0
	fields, err := r.reader.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		if r.source.cutShort {
			return nil, errMoreToCome // The row may only lack its end. If not, reading the content reports it.
		}
		r.line = r.above + syntax.StartLine
		return nil, fmt.Errorf(`invalid CSV: %w; a field with a quote stands in quotes, and doubles its own, as in "5"" disk"`, syntax.Err)
	}
	if err != nil {
		r.line++
		return nil, err
	}
	line, _ := r.reader.FieldPos(0)
	r.line = r.above + line
	for _, field := range fields {
		if !utf8.ValidString(field) || strings.Contains(field, "\x00") {
			return nil, fmt.Errorf("%.40q is not text in UTF-8; save the file as CSV UTF-8, or name its encoding, as in %s",
				field, r.file.advise("encoding=windows-1252"))
		}
	}
	return fields, nil
}

func (r *csvRows) fill(fields []string) error {
	if len(fields) < len(r.names) || countFilled(fields[len(r.names):]) > 0 {
		return fmt.Errorf("the row has %d fields, but the header on line %d names %d, with %q between them",
			len(fields), r.above+1, len(r.names), r.reader.Comma)
	}
	if len(r.names) > 1 && strings.TrimPrefix(fields[0], "\ufeff") == r.header[0] && slices.Equal(fields[1:], r.header[1:]) {
		return errors.New("the header stands here again; give each table as a file of its own")
	}
	r.row.reset()
	for i, name := range r.names {
		switch {
		case name != "":
			r.row.add(name, fields[i])
		case strings.TrimSpace(fields[i]) == "":
		case i == 0: // That is how pandas and R save their row numbers.
			r.file.warn("%s: the first column has no name, and is dropped", r.file.Name)
		default:
			return fmt.Errorf("field %d has a value, but no name in the header on line %d", i+1, r.above+1)
		}
	}
	return nil
}

// layout finds the table once, so that every reading of the file has the same rows.
func (f *File) layout() (layout, error) {
	if f.table != nil {
		return *f.table, nil
	}
	start, err := f.sample()
	f.table = new(f.findLayout(start))
	return *f.table, err
}

// rowLimiter feeds package csv, which has no limit on a row and does not take a lone CR for a line's end.
type rowLimiter struct {
	io.Reader
	macLineEnds bool
	cutShort    bool // at the end of a pipe's head
	// Each field takes far more memory than its separator, so both are counted, from the row's start.
	size, separators int
}

func (l *rowLimiter) Read(dst []byte) (int, error) {
	const maxSize, maxSeparators = 32 << 20, 2 << 20
	if l.size > maxSize || l.separators > maxSeparators {
		return 0, fmt.Errorf("the row is past the limit of %d MiB, or of %d separators; is a quote not closed?", maxSize>>20, maxSeparators)
	}
	n, err := l.Reader.Read(dst)
	l.cutShort = errors.Is(err, errMoreToCome)
	l.size += n
	for _, separator := range []byte(",;\t|") {
		l.separators += bytes.Count(dst[:n], []byte{separator})
	}
	if l.macLineEnds {
		copy(dst, bytes.ReplaceAll(dst[:n], []byte("\r"), []byte("\n")))
	}
	return n, err
}
