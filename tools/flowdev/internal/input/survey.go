package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
)

// maxColumns is the most columns that a YTsaurus table has.
const maxColumns = 32 << 10

// Scan reads files to find their columns: regular files whole, so that a late row counts like an
// early one, and the first rows of pipes. Plain text fills a column of the known schema.
func Scan(ctx context.Context, known *table.Schema, files ...*File) (*table.Survey, error) {
	s := new(table.Survey)
	for _, f := range files {
		if err := f.scan(ctx, s, known); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (f *File) scan(ctx context.Context, s *table.Survey, known *table.Schema) error {
	if f.Format == Text {
		name, err := f.textColumn(known)
		s.Add(name, &yson.Node{Kind: yson.KindString})
		return err
	}
	for rows := f.rows(f.preview(), ""); ctx.Err() == nil; {
		row, err := rows.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errMoreToCome) {
			return nil
		} else if err != nil {
			return err
		}
		for _, pair := range row.Pairs {
			if pair.Key == "" {
				return rows.locate(errors.New("a column has no name"))
			}
			s.Add(pair.Key, pair.Value)
		}
		if len(s.Names()) > maxColumns {
			return rows.locate(fmt.Errorf("the rows have more than %d different columns", maxColumns))
		}
	}
	return context.Cause(ctx)
}

// Lacking returns those of some columns in which no row of the files has a value. It reads only until it
// has seen them all. It returns none if it cannot tell: for no rows, plain text, a bad row or an open pipe.
func Lacking(ctx context.Context, columns []string, files ...*File) []string {
	columns, hadRows := slices.Clone(columns), false
	for _, f := range files {
		if f.Format == Text {
			return nil
		}
		for rows := f.rows(f.preview(), ""); len(columns) > 0; {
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
