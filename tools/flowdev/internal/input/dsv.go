package input

import (
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

var dsvEscapes = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\\`, `\`, `\=`, "=")

func unescapeDSV(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return dsvEscapes.Replace(text)
}

// textRow is a row whose values are all strings. Its memory serves one row after another.
type textRow struct {
	yson.Node
	cells []*yson.Node
}

func (r *textRow) reset() { r.Node = yson.Node{Kind: yson.KindMap, Pairs: r.Pairs[:0]} }

func (r *textRow) add(name, text string) {
	if len(r.cells) == len(r.Pairs) {
		r.cells = append(r.cells, new(yson.Node))
	}
	value := r.cells[len(r.Pairs)]
	*value = yson.Node{Kind: yson.KindString, Text: text}
	r.Pairs = append(r.Pairs, yson.Pair{Key: name, Value: value})
}

// lineRows reads the formats that have a row on each line: plain text, and yt's two kinds of DSV.
type lineRows struct {
	file     *File
	splitter *splitter
	columns  []string // of schemaful DSV, or the one of plain text
	row      textRow
	lastSeen map[string]*int // the line on which each name of DSV stood last
}

func (r *lineRows) next() (*yson.Node, int, error) {
	line, err := r.splitter.row()
	if err == nil && r.splitter.line == 1 && r.file.Format.Syntax == SchemafulDSV && r.file.Format.HasNames {
		line, err = r.splitter.row()
	}
	r.row.reset()
	switch {
	case err != nil:
	case r.file.Format.Syntax == Text:
		r.row.add(r.columns[0], string(line))
	case r.file.Format.Syntax == DSV:
		if len(line) == 0 {
			r.file.warn("%s:%d: an empty line of DSV is a row of nulls", r.file.Name, r.splitter.line)
		}
		err = r.addNamed(string(line))
	default:
		err = r.addListed(string(line))
	}
	return &r.row.Node, r.splitter.line, err
}

// addNamed reads the fields of a line of DSV. An empty line is a row of nulls.
func (r *lineRows) addNamed(line string) error {
	for field := range strings.SplitSeq(line, "\t") {
		if field == "" {
			continue
		}
		name, value, ok := cutField(field)
		last := r.lastSeen[name]
		if last == nil {
			last = new(int)
			r.lastSeen[strings.Clone(name)] = last // The name must not keep its whole line in memory.
		}
		switch {
		case !ok:
			return fmt.Errorf("the field %.40q of DSV is not name=value; for a table with a header, give --format tsv", field)
		case *last == r.splitter.line:
			return fmt.Errorf("column %.256q stands twice in the row", name)
		case len(r.lastSeen) > maxColumns:
			return errTooManyColumns
		}
		*last = r.splitter.line
		r.row.add(name, value)
	}
	return nil
}

// cutField splits a field of DSV at the first = that is not escaped.
func cutField(field string) (name, value string, ok bool) {
	for i := 0; i < len(field); i++ {
		switch field[i] {
		case '\\':
			i++
		case '=':
			return unescapeDSV(field[:i]), unescapeDSV(field[i+1:]), true
		}
	}
	return "", "", false
}

func (r *lineRows) addListed(line string) error {
	if count := strings.Count(line, "\t") + 1; count != len(r.columns) {
		return fmt.Errorf("the row has %d fields, but the format lists %d columns", count, len(r.columns))
	}
	for field := range strings.SplitSeq(line, "\t") {
		r.row.add(r.columns[len(r.row.Pairs)], unescapeDSV(field))
	}
	return nil
}
