package input

import (
	"bytes"
	"errors"
	"io"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// jsonRows reads JSON, with yt's markup and its spelling of strings.
type jsonRows struct {
	file       *File
	splitter   *splitter
	parser     rowjson.Parser
	previewing bool

	seen  signs
	latin string // the first string that was taken for text while the spelling was undecided
}

func newJSONRows(f *File, r io.Reader, previewing bool) *jsonRows {
	// Whoever keeps a string of a row beyond the next must clone it.
	return &jsonRows{file: f, splitter: newSplitter(r, JSON, maxRowText), parser: rowjson.Parser{Borrow: true}, previewing: previewing}
}

func (r *jsonRows) next() (*yson.Node, int, error) {
	row, text, err := r.parse()
	spelling := r.file.spelling
	if err == nil && !r.file.Format.exact && (spelling == asBytes || spelling == undecided && mayHaveBytes(text)) {
		err = r.respell(row)
	}
	return row, r.splitter.line, err
}

// mayHaveBytes reports whether JSON may have a character from U+0080 to U+00FF.
func mayHaveBytes(text []byte) bool {
	return bytes.IndexByte(text, 0xc2) >= 0 || bytes.IndexByte(text, 0xc3) >= 0 || bytes.Contains(text, []byte(`\u00`))
}

// parse returns the next row that is no control row, and its text.
func (r *jsonRows) parse() (row *yson.Node, text []byte, err error) {
	for row == nil || isControlRow(row) {
		if text, err = r.splitter.row(); err != nil {
			return nil, nil, err
		}
		if row, err = r.parser.Parse(text); err != nil {
			return nil, nil, err
		}
		if r.file.Format.exact || bytes.IndexByte(text, '$') < 0 {
			break
		}
		found, err := readMarkup(row)
		if err != nil {
			return nil, nil, err
		}
		if found {
			r.seen |= sawMarkup
		}
	}
	if row.Kind != yson.KindMap {
		return nil, nil, errors.New("the $value of a row must be an object")
	}
	return row, text, nil
}

// ParseSchema reads the tree of a schema file in YSON or in JSON, either of them as yt may print it.
func ParseSchema(text []byte) (*yson.Node, error) {
	n, ysonErr := yson.Parse(text)
	if ysonErr == nil || guessSyntax(text) != JSON {
		return n, ysonErr
	}
	n, err := new(rowjson.Parser).Parse(text)
	if err != nil {
		return nil, err
	}
	// Only yt puts the columns in a $value, and then their names are bytes unless they cannot be.
	fromYT, err := readMarkup(n)
	eachString(n, func(text *string) {
		if fromYT && signsOf(*text)&(sawDoubtful|sawBytes) != 0 {
			*text, _ = bytesOf(*text)
		}
	})
	return n, err
}
