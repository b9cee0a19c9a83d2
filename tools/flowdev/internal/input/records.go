package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// rowSource is one syntax's reader of rows.
type rowSource interface {
	// next returns a map of columns that is valid until the next call, or io.EOF. The line is that of the row, or of the error.
	next() (row *yson.Node, line int, err error)
}

// records reads the rows of a file as maps of columns, before any schema applies.
type records struct {
	name    string
	source  rowSource
	line    int // of the last row
	aliases []Alias
}

// newRecords reads the preview of a file, or else its content.
func newRecords(f *File, previewing bool, textColumn string) *records {
	rs := &records{name: f.Name}
	if f.letters != nil {
		rs.source = &messageRows{letters: f.letters}
		return rs
	}
	open := f.content
	if previewing {
		open = f.preview
	}
	switch syntax := f.Format.Syntax; syntax {
	case YSON:
		rs.source = &ysonRows{fragment: yson.NewFragmentReader(open())}
	case JSON:
		rs.source = newJSONRows(f, open(), previewing)
	case CSV, TSV:
		rs.source = &csvRows{file: f, source: &rowLimiter{Reader: open()}}
	case Text:
		rs.source = &lineRows{splitter: newSplitter(open(), syntax, maxRowText), file: f, columns: []string{textColumn}}
	default:
		rs.source = &lineRows{splitter: newSplitter(open(), syntax, maxRowText), file: f, columns: f.Format.Columns, lastSeen: map[string]*int{}}
	}
	return rs
}

// next returns the next row, valid until the next call, or io.EOF.
func (r *records) next() (row *yson.Node, err error) {
	row, r.line, err = r.source.next()
	if err == nil {
		for _, alias := range r.aliases {
			alias.apply(row)
		}
		return row, nil
	}
	if errors.Is(err, io.EOF) {
		return nil, err
	}
	_, isYSON := r.source.(*ysonRows)
	if syntax, ok := errors.AsType[*yson.SyntaxError](err); ok && isYSON {
		return nil, fmt.Errorf("%s:%v: invalid YSON: %s", r.name, syntax.Pos, syntax.Message)
	}
	return nil, r.locate(err)
}

// locate puts the file and the line of the last row before an error.
func (r *records) locate(err error) error {
	return fmt.Errorf("%s:%d: %w", r.name, max(r.line, 1), err)
}

// ysonRows reads a list fragment of rows, or of lists of rows.
type ysonRows struct {
	fragment *yson.FragmentReader
	listed   []*yson.Node // The rest of a list of rows.
	line     int
}

func (r *ysonRows) next() (*yson.Node, int, error) {
	for {
		item, err := r.nextItem()
		if err != nil {
			return nil, r.line, err
		}
		r.line = item.Pos.Line
		if item.Kind == yson.KindMap {
			return item, r.line, nil
		}
		if !isControlRow(item) {
			return nil, r.line, errors.New("a row of YSON is a map such as {column=1};")
		}
	}
}

func (r *ysonRows) nextItem() (*yson.Node, error) {
	for len(r.listed) == 0 {
		item, err := r.fragment.Next()
		if err != nil || item.Kind != yson.KindList {
			return item, err
		}
		r.listed = item.Items
	}
	item := r.listed[0]
	r.listed = r.listed[1:]
	return item, nil
}
