package input

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// HeaderKey marks the first row of a file as the header of saved state, and holds the format's version.
const HeaderKey = "$flowdev_state"

// maxHeader is room for the widest schema. It keeps a first row that is huge from being held twice.
const maxHeader = 16 << 20

// Header returns the file's header, or nil if it has none.
func (f *File) Header() *yson.Node {
	if f.Format == Text || f.letters != nil {
		return nil
	}
	// A row that does not parse is no header, and is reported when the rows are read.
	if first, _ := newRecords(f, io.LimitReader(f.preview(), maxHeader), "").next(); first.Get(HeaderKey) != nil {
		return first
	}
	return nil
}

// rows returns the records after the header.
func (f *File) rows(r io.Reader, textColumn string) *records {
	rs := newRecords(f, r, textColumn)
	if f.Header() != nil {
		_, _ = rs.next() // It has just parsed.
	}
	if f.Format != Text { // A line of text has no names.
		rs.aliases = f.Aliases
	}
	return rs
}

// Reader reads the rows of a file in a schema.
type Reader struct {
	records *records
	builder *rowjson.Builder
	live    bool
}

// NewReader starts reading the file. A column that is neither in the schema nor skipped is an error.
func (f *File) NewReader(schema *table.Schema, skipped ...string) (*Reader, error) {
	column, err := f.textColumn(schema)
	if err != nil {
		return nil, err
	}
	return &Reader{f.rows(f.content(), column), rowjson.NewBuilder(schema, skipped...), f.Live()}, nil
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
	if _, ok := errors.AsType[*rowjson.UnknownColumnError](err); ok && r.live {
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
	if f.Format != Text || len(columns) == 0 {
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
	return "", fmt.Errorf("%s: plain text fills one column, but the rows have %v; give JSON Lines or YSON", f.Name, schema)
}
