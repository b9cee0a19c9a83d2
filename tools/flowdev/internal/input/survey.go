package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cell"
)

// maxColumns is the most columns that a YTsaurus table has.
const maxColumns = 32 << 10

var errTooManyColumns = fmt.Errorf("the rows have more than %d different columns", maxColumns)

// survey finds the columns of files.
type survey struct {
	table.Survey
	// guessed holds what the cells without a type look like. If those of a column differ, all are text.
	guessed table.Survey
	// hasDigits holds the columns in which such a cell is a finite number.
	hasDigits map[string]bool
}

// Scan reads files to find their columns: regular files whole, so that a late row counts like an
// early one, and the first rows of pipes. Plain text fills a column of the known schema.
func Scan(ctx context.Context, known *table.Schema, files ...*File) (*table.Survey, error) {
	s := &survey{hasDigits: map[string]bool{}}
	for _, f := range files {
		if err := s.scan(ctx, f, table.Concat(known)); err != nil {
			return nil, err
		}
	}
	s.addGuesses()
	return &s.Survey, nil
}

func (s *survey) scan(ctx context.Context, f *File, known *table.Schema) error {
	f.Expect(known.Names()...)
	if f.Format.Syntax == Text {
		name, err := f.textColumn(known)
		s.Add(name, &yson.Node{Kind: yson.KindString})
		return err
	}
	f.packed = cell.Packed(known)
	for rows := f.rows(true, ""); ctx.Err() == nil; {
		row, err := rows.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errMoreToCome) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.addRow(f, row); err != nil {
			return rows.locate(err)
		}
	}
	return context.Cause(ctx)
}

func (s *survey) addRow(f *File, row *yson.Node) error {
	untyped := f.Format.Syntax.isUntyped()
	for _, pair := range row.Pairs {
		switch {
		case pair.Key == "":
			return errors.New("a column has no name")
		case untyped:
			s.guess(f, pair.Key, pair.Value.Text)
		case cell.IsWideInteger(pair.Value):
			s.Add(pair.Key, &yson.Node{Kind: yson.KindString})
		default:
			s.Add(pair.Key, pair.Value)
		}
	}
	if len(s.Names()) > maxColumns {
		return errTooManyColumns
	}
	return nil
}

func (s *survey) guess(f *File, column, text string) {
	s.Add(column, &yson.Node{}) // This keeps the columns in order.
	if f.Format.Syntax.isSpreadsheet() {
		if text = strings.TrimSpace(text); text == "" {
			return
		}
	}
	// Where commas do not part the fields, they may part a number.
	value := cell.Guess(text, f.table != nil && f.table.separator != ',' || f.Format.DecimalMark == ",")
	s.guessed.Add(column, &value)
	if value.Kind != yson.KindString && strings.ContainsAny(text, "0123456789") {
		s.hasDigits[column] = true
	}
}

// addGuesses adds a value that stands for all the cells without a type in each column.
func (s *survey) addGuesses() {
	examples := map[string]yson.Node{
		"int64": {Kind: yson.KindInt, Int: -1}, "uint64": {Kind: yson.KindUint}, "double": {Kind: yson.KindDouble}, "boolean": {Kind: yson.KindBool},
	}
	schema := s.guessed.Schema(&table.Schema{}, &table.Schema{})
	for i, name := range schema.Names() {
		example, ok := examples[schema.StoredAs(i)]
		if !ok || example.Kind == yson.KindDouble && !s.hasDigits[name] {
			example = yson.Node{Kind: yson.KindString}
		}
		s.Add(name, &example)
	}
}

// Lacking returns those of some columns in which no row of the files has a value. It reads only until it
// has seen them all. It returns none if it cannot tell: for no rows, plain text, a bad row or an open pipe.
func Lacking(ctx context.Context, columns []string, files ...*File) []string {
	columns, hadRows := slices.Clone(columns), false
	for _, f := range files {
		f.Expect(columns...)
		if f.Format.Syntax == Text {
			return nil
		}
		for rows := f.rows(true, ""); len(columns) > 0; {
			row, err := rows.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil || ctx.Err() != nil {
				return nil
			}
			hadRows = true
			columns = slices.DeleteFunc(columns, func(name string) bool { return hasValue(row, name) })
		}
	}
	if !hadRows {
		return nil
	}
	return columns
}

func hasValue(row *yson.Node, column string) bool {
	value := row.Get(column)
	return value != nil && value.Kind != yson.KindEntity
}
