package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cell"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// HeaderKey marks the first row of a file as the header of saved state, and holds the format's version.
const HeaderKey = "$flowdev_state"

// Header returns the file's header, or nil if it has none.
func (f *File) Header() *yson.Node { return f.header }

// readHeader looks for a header. The rows after one are flowdev's own.
func (f *File) readHeader(start []byte) {
	if !f.mayStartWith(start, HeaderKey) {
		return
	}
	// A row that does not parse is no header, and is reported when the rows are read.
	if first := f.firstRow(); first.Get(HeaderKey) != nil {
		f.header, f.Format.exact = first, true
	}
}

// mayStartWith reports whether the first row may have a column. That comes early, and any other first row may be too large to parse twice.
func (f *File) mayStartWith(start []byte, column string) bool {
	return (f.Format.Syntax == JSON || f.Format.Syntax == YSON) && bytes.Contains(start, []byte(column))
}

// firstRow returns the first row with its strings as they are spelled, or nil if that is bad.
func (f *File) firstRow() *yson.Node {
	undecoded := *f
	undecoded.spelling = asText
	first, _ := newRecords(&undecoded, true, "").next()
	return first
}

// rows returns the records after the header.
func (f *File) rows(previewing bool, textColumn string) *records {
	rs := newRecords(f, previewing, textColumn)
	if f.header != nil {
		_, _ = rs.next() // It has parsed before.
	}
	if f.Format.Syntax != Text { // A line of text has no names.
		rs.aliases = f.Aliases
	}
	return rs
}

// Reader reads the rows of a file in a schema.
type Reader struct {
	records *records
	builder *rowjson.Builder
	// partial says that the schema comes from the head of a pipe.
	partial bool
}

// NewReader starts reading the file. A column that is neither in the schema nor skipped is an error.
func (f *File) NewReader(schema *table.Schema, skipped ...string) (*Reader, error) {
	f.Expect(schema.Names()...)
	column, err := f.textColumn(schema)
	if err != nil {
		return nil, err
	}
	if !f.named && f.Format.Syntax == Text {
		f.warnIfNotText()
	}
	r := &Reader{f.rows(false, column), rowjson.NewBuilder(schema, skipped...), f.Live() && f.scanned}
	if f.Drop != nil {
		r.builder.Unknown = f.dropper()
	}
	if !f.Format.exact {
		f.packed = cell.Packed(schema)
		r.builder.Adapt = cell.NewAdapter(schema, f.dialect(r)).Adapt
	}
	return r, nil
}

// dropper holds dropped columns to the rules of a scan.
func (f *File) dropper() func(column string) error {
	count := 0
	return func(column string) error {
		count++
		switch {
		case column == "":
			return errNoName
		case count > maxColumns:
			return errTooManyColumns
		}
		return f.Drop(column)
	}
}

func (f *File) dialect(r *Reader) cell.Dialect {
	syntax := f.Format.Syntax
	return cell.Dialect{
		Settings: f.Format.Settings, Advise: f.advise, Untyped: syntax.isUntyped(), Spreadsheet: syntax.isSpreadsheet(),
		Semicolons: func() bool { return f.table.separator == ';' },
		Bytes:      func() bool { return syntax != Text && (syntax != JSON || f.spelling == asBytes) },
		Warn: func(message string) {
			if f.Warn != nil {
				f.Warn("%v", r.Locate(errors.New(message)))
			}
		},
	}
}

// Read returns the next row, which the caller may keep, or io.EOF.
func (r *Reader) Read() ([]byte, error) {
	columns, err := r.records.next()
	if err != nil {
		return nil, err
	}
	row, err := r.builder.Row(columns)
	if err == nil {
		return row, nil
	}
	if _, ok := errors.AsType[*rowjson.UnknownColumnError](err); ok && r.partial {
		err = fmt.Errorf("%w (only the first rows of a pipe can add columns: list them all with --schema)", err)
	}
	return nil, r.Locate(err)
}

// Locate puts the file and the line of the last row read before an error.
func (r *Reader) Locate(err error) error { return r.records.locate(err) }

// textColumn returns the column that takes the lines of plain text: the one string column of the
// schema, or else the one with a usual name.
func (f *File) textColumn(schema *table.Schema) (string, error) {
	const usual = "text"
	columns := schema.Names()
	if f.Format.Syntax != Text || len(columns) == 0 {
		return usual, nil
	}
	var names []string
	for i, name := range columns {
		if schema.StoredAs(i) == "string" {
			names = append(names, name)
		}
	}
	switch {
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, usual):
		return usual, nil
	case len(columns) == 1:
		return columns[0], nil
	}
	return "", fmt.Errorf("%s: plain text fills one column, but the rows have %v; give JSON Lines, YSON or CSV, and name it with --format if it has no extension", f.Name, schema)
}
