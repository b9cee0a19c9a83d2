package flow

import (
	"errors"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Row is a message for code that does not know the schema. It cannot be changed and may be kept.
// Emitting it copies its columns by name; to change some, decode it into a map[string]any and emit that.
type Row struct{ row driver.Row }

var errNoRow = errors.New("flow: the Row is empty; only a message has one")

// Columns returns the names of the columns, in order.
func (r Row) Columns() []string {
	if r.row.Schema == nil {
		return nil
	}
	return r.row.Schema.Columns()
}

// Get decodes one column into the value that dst points to.
func (r Row) Get(column string, dst any) error {
	if r.row.Schema == nil {
		return errNoRow
	}
	return r.row.Schema.DecodeColumn(raw.View(r.row.Data), column, dst)
}

// Decode decodes the row into the struct or the map[string]any that dst points to.
func (r Row) Decode(dst any) error {
	if r.row.Schema == nil {
		return errNoRow
	}
	return r.row.Schema.Decode(raw.View(r.row.Data), dst)
}

// MarshalYSON returns the row as a map by column name, so that a Row fits a column of type any.
func (r Row) MarshalYSON() ([]byte, error) {
	if r.row.Schema == nil {
		return []byte("#"), nil
	}
	return r.row.Schema.YSON(raw.View(r.row.Data))
}

// String returns the row as text YSON, or its quoted bytes if they are no row.
func (r Row) String() string {
	text, err := r.MarshalYSON()
	if err != nil {
		return strconv.Quote(r.row.Data)
	}
	return string(text)
}
