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

// traits is the set of the sorts of value seen in a column.
type traits uint8

const (
	sawBool traits = 1 << iota
	sawString
	sawDouble
	sawInteger
	sawNegative
	sawUnsigned
	sawInexact // an integer that a double may not hold
	sawOther
)

// Survey holds the columns found in some files.
type Survey struct {
	// Names lists the columns in the order of their first appearance.
	Names  []string
	traits map[string]*traits
}

// Scan reads files to find their columns: regular files whole, so that a late row counts like an
// early one, and the first rows of pipes. Plain text fills a column of the known schema.
func Scan(ctx context.Context, known *table.Schema, files ...*File) (*Survey, error) {
	s := &Survey{traits: map[string]*traits{}}
	for _, f := range files {
		if err := s.scan(ctx, f, known); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Survey) scan(ctx context.Context, f *File, known *table.Schema) error {
	if f.Format == Text {
		name, err := f.textColumn(known)
		*s.column(name) |= sawString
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
			*s.column(pair.Key) |= traitsOf(pair.Value)
		}
		if len(s.Names) > maxColumns {
			return rows.locate(fmt.Errorf("the rows have more than %d different columns", maxColumns))
		}
	}
	return context.Cause(ctx)
}

func (s *Survey) column(name string) *traits {
	t := s.traits[name]
	if t == nil {
		t = new(traits)
		s.traits[name], s.Names = t, append(s.Names, name)
	}
	return t
}

// Has reports whether any row names a column.
func (s *Survey) Has(name string) bool { return s.traits[name] != nil }

// Schema returns the known columns, followed by the others that were found and are not skipped.
// One of those takes the type of its namesake among the hints, or else a type that fits its values.
func (s *Survey) Schema(known *table.Schema, hints []table.Column, skipped ...string) *table.Schema {
	schema := &table.Schema{Columns: slices.Clone(known.Columns)}
	taken := map[string]bool{}
	for _, name := range append(known.Names(), skipped...) {
		taken[name] = true
	}
	hinted := map[string]table.Type{}
	for _, hint := range slices.Backward(hints) {
		hinted[hint.Name] = hint.Type
	}
	for _, name := range s.Names {
		if taken[name] {
			continue
		}
		column := table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: s.traits[name].kind()})}
		if hint, ok := hinted[name]; ok {
			column.Type = hint
		}
		schema.Columns = append(schema.Columns, column)
	}
	return schema
}

func traitsOf(n *yson.Node) traits {
	switch {
	case n.Attrs != nil:
	case n.Kind == yson.KindEntity:
		return 0
	case n.Kind == yson.KindBool:
		return sawBool
	case n.Kind == yson.KindString:
		return sawString
	case n.Kind == yson.KindDouble:
		return sawDouble
	case n.Kind == yson.KindUint:
		return sawUnsigned | integerTraits(n.Uint)
	case n.Kind == yson.KindInt && n.Int < 0:
		return sawNegative | integerTraits(-uint64(n.Int))
	case n.Kind == yson.KindInt:
		return integerTraits(uint64(n.Int))
	}
	return sawOther
}

func integerTraits(magnitude uint64) traits {
	if magnitude >= 1<<53 {
		return sawInteger | sawInexact
	}
	return sawInteger
}

// kind returns the narrowest type that holds every value seen without changing it.
func (t traits) kind() table.Kind {
	only := func(allowed traits) bool { return t&^allowed == 0 }
	switch {
	case only(sawString):
		return table.String
	case only(sawBool):
		return table.Bool
	case only(sawInteger | sawNegative | sawInexact):
		return table.Int64
	case only(sawInteger | sawUnsigned | sawInexact):
		return table.Uint64
	case t&sawDouble != 0 && only(sawDouble|sawInteger|sawNegative|sawUnsigned):
		return table.Double
	}
	return table.Any
}
