package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cell"
)

// maxColumns is the most columns that a YTsaurus table has.
const maxColumns = 32 << 10

// skimRows is how many rows of a file [Skim] reads at least. So all faults of a small file are found before a run starts.
const skimRows = 10_000

var (
	errNoName         = errors.New("a column has no name")
	errTooManyColumns = fmt.Errorf("the rows have more than %d different columns", maxColumns)
)

// survey finds the columns of files.
type survey struct {
	table.Survey
	// guessed holds what the cells without a type look like. If those of a column differ, all are text.
	guessed table.Survey
	tallies map[string]*tally
	// wanted are the only columns that count, if onlyWanted says so.
	wanted     []string
	onlyWanted func() bool
}

// tally counts the cells without a type in one column.
type tally struct {
	numbers, texts int
	// These are of the first text.
	file *File
	line int
	text string
}

// Scan reads files to find their columns: regular files whole, so that a late row counts like an
// early one, and the first rows of pipes. Plain text fills a column of the known schema.
func Scan(ctx context.Context, known *table.Schema, files ...*File) (*table.Survey, error) {
	return Skim(ctx, known, nil, nil, files...)
}

// Skim is [Scan] where only some known columns may be wanted. Once it has seen them all, it leaves the rest of
// a large file unread, which halves the cost of reading. [File.Skimmed] then says that other columns may follow.
// It asks onlyWanted once, and only then: the answer may take a pass over the files, which must not delay an early error.
func Skim(ctx context.Context, known *table.Schema, wanted []string, onlyWanted func() bool, files ...*File) (*table.Survey, error) {
	s := &survey{tallies: map[string]*tally{}, wanted: wanted, onlyWanted: sync.OnceValue(onlyWanted)}
	known = table.Concat(known) // It may be nil.
	for _, f := range files {
		if err := s.scan(ctx, f, known); err != nil {
			return nil, err
		}
	}
	s.addGuesses(known)
	return &s.Survey, nil
}

// Skimmed reports whether [Skim] has left rows unread.
func (f *File) Skimmed() bool { return f.skimmed }

func (s *survey) hasWanted() bool {
	return len(s.wanted) > 0 && !slices.ContainsFunc(s.wanted, func(name string) bool { return !s.Has(name) })
}

func (s *survey) scan(ctx context.Context, f *File, known *table.Schema) error {
	f.Expect(known.Names()...)
	if f.Format.Syntax == Text {
		name, err := f.textColumn(known)
		s.Add(name, &yson.Node{Kind: yson.KindString})
		return err
	}
	f.scanned, f.packed = true, cell.Packed(known)
	rows := f.rows(true, "")
	for count := 1; ctx.Err() == nil; count++ {
		if count%skimRows == 0 && s.hasWanted() && !f.Live() && s.onlyWanted() {
			f.skimmed = true
			return nil
		}
		row, err := rows.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errMoreToCome) {
			s.addHeader(rows.source)
			return nil
		} else if err != nil {
			return err
		}
		if err := s.addRow(f, rows.line, row); err != nil {
			return rows.locate(err)
		}
	}
	return context.Cause(ctx)
}

// addHeader adds the columns of a table, which a pipe may have given without any row so far.
func (s *survey) addHeader(source rowSource) {
	if rows, ok := source.(*csvRows); ok {
		for _, name := range rows.names {
			if name != "" {
				s.Add(name, &yson.Node{})
			}
		}
	}
}

func (s *survey) addRow(f *File, line int, row *yson.Node) error {
	untyped := f.Format.Syntax.isUntyped()
	for _, pair := range row.Pairs {
		switch {
		case pair.Key == "":
			return errNoName
		case untyped:
			s.guess(f, line, pair.Key, pair.Value.Text)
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

func (s *survey) guess(f *File, line int, column, text string) {
	t := s.tallies[column]
	if t == nil {
		t = new(tally)
		s.tallies[strings.Clone(column)] = t
		s.Add(column, &yson.Node{}) // This keeps the columns in order.
	}
	var value yson.Node
	if f.Format.Syntax.isSpreadsheet() {
		// A spreadsheet saves semicolons where the comma is the decimal mark.
		value = cell.GuessShown(text, f.table.separator == ';' || f.Format.DecimalMark == ",")
	} else {
		value = cell.Guess(text)
	}
	s.guessed.Add(column, &value)
	switch {
	case isFinite(&value):
		t.numbers++
	case value.Kind != yson.KindString:
	case t.texts == 0:
		t.texts, t.file, t.line, t.text = 1, f, line, fmt.Sprintf("%.40q", text)
	default:
		t.texts++
	}
}

func isFinite(n *yson.Node) bool {
	return n.Kind == yson.KindInt || n.Kind == yson.KindUint || n.Kind == yson.KindDouble && !math.IsNaN(n.Double) && !math.IsInf(n.Double, 0)
}

// addGuesses adds a value that stands for all the cells without a type in each column.
func (s *survey) addGuesses(known *table.Schema) {
	examples := map[string]yson.Node{
		"int64": {Kind: yson.KindInt, Int: -1}, "uint64": {Kind: yson.KindUint}, "double": {Kind: yson.KindDouble}, "boolean": {Kind: yson.KindBool},
	}
	schema := s.guessed.Schema(&table.Schema{}, &table.Schema{}, known.Names()...)
	for i, name := range schema.Names() {
		t := s.tallies[name]
		if t.texts > 0 && t.numbers > t.texts && t.file.Warn != nil {
			t.file.Warn("%s:%d: column %.256q is read as text because of %s, although most of its cells are numbers", t.file.Name, t.line, name, t.text)
		}
		example, ok := examples[schema.StoredAs(i)]
		if !ok || example.Kind == yson.KindDouble && t.numbers == 0 {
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

// Mentions reports whether the text of a file has a name anywhere, which is far quicker to tell than whether a row has that column.
// If it cannot read to the end, it says yes.
func (f *File) Mentions(ctx context.Context, name string) bool {
	text := bufio.NewReaderSize(f.preview(), 64<<10+len(name))
	for ctx.Err() == nil {
		window, err := text.Peek(text.Size())
		if found := bytes.Contains(window, []byte(name)); found || err != nil {
			return found || !errors.Is(err, io.EOF)
		}
		_, _ = text.Discard(len(window) - len(name))
	}
	return true
}

func hasValue(row *yson.Node, column string) bool {
	value := row.Get(column)
	return value != nil && value.Kind != yson.KindEntity
}
