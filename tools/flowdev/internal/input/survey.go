package input

import (
	"context"
	"errors"
	"fmt"
	"io"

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
