package input

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// records reads the rows of a file as maps of columns, before any schema applies.
type records struct {
	name    string
	line    int // of the last row
	aliases []Alias

	splitter *splitter
	json     *rowjson.Parser
	text     yson.Node // The one column of a line of plain text.

	fragment *yson.FragmentReader
	listed   []*yson.Node // The rest of a YSON list of rows.

	letters   []Letter  // The rest of those whose messages are the rows. It is nil for any other file.
	eventTime time.Time // of the last of those
}

func newRecords(f *File, r io.Reader, textColumn string) *records {
	rs := &records{name: f.Name, letters: f.letters}
	switch f.Format {
	case YSON:
		rs.fragment = yson.NewFragmentReader(r)
	case JSON:
		rs.splitter, rs.json = newSplitter(r, JSON, maxRowText), new(rowjson.Parser)
	case Text:
		rs.splitter = newSplitter(r, Text, maxRowText)
		rs.text.Set(textColumn, &yson.Node{Kind: yson.KindString})
	}
	return rs
}

// next returns the next row, valid until the next call, or io.EOF.
func (r *records) next() (row *yson.Node, err error) {
	switch {
	case r.letters != nil:
		row, err = r.nextMessage()
	case r.fragment != nil:
		row, err = r.nextYSON()
	default:
		row, err = r.nextSplit()
	}
	if err == nil {
		for _, alias := range r.aliases {
			alias.apply(row)
		}
		return row, nil
	}
	if errors.Is(err, io.EOF) {
		return nil, err
	}
	if syntax, ok := errors.AsType[*yson.SyntaxError](err); ok && r.fragment != nil {
		return nil, fmt.Errorf("%s:%v: invalid YSON: %s", r.name, syntax.Pos, syntax.Message)
	}
	return nil, r.locate(err)
}

func (r *records) nextSplit() (*yson.Node, error) {
	text, err := r.splitter.row()
	r.line = r.splitter.line
	switch {
	case err != nil:
		return nil, err
	case r.json != nil:
		return r.json.Parse(text)
	}
	*r.text.Pairs[0].Value = yson.Node{Kind: yson.KindString, Text: string(text)}
	return &r.text, nil
}

func (r *records) nextYSON() (*yson.Node, error) {
	for len(r.listed) == 0 {
		item, err := r.fragment.Next()
		if err != nil {
			return nil, err
		}
		if item.Kind != yson.KindList {
			return r.ysonRow(item)
		}
		r.listed = item.Items
	}
	item := r.listed[0]
	r.listed = r.listed[1:]
	return r.ysonRow(item)
}

func (r *records) ysonRow(item *yson.Node) (*yson.Node, error) {
	r.line = item.Pos.Line
	if item.Kind != yson.KindMap {
		return nil, errors.New("a row of YSON is a map such as {column=1};")
	}
	return item, nil
}

// locate puts the file and the line of the last row before an error.
func (r *records) locate(err error) error {
	return fmt.Errorf("%s:%d: %w", r.name, max(r.line, 1), err)
}
