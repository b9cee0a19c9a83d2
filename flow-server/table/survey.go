package table

import (
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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

// Survey finds the columns of rows that have no schema, and a type for each. The zero value is ready for use.
type Survey struct {
	names  []string
	traits map[string]*traits
}

// Add notes one value of a column.
func (s *Survey) Add(column string, value *yson.Node) {
	seen := s.traits[column]
	if seen == nil {
		if s.traits == nil {
			s.traits = map[string]*traits{}
		}
		seen, column = new(traits), strings.Clone(column) // The name may be a part of a row whose memory is reused.
		s.traits[column], s.names = seen, append(s.names, column)
	}
	*seen |= traitsOf(value)
}

// Names returns the columns in the order of their first appearance. The caller must not change the slice.
func (s *Survey) Names() []string { return s.names }

// Has reports whether any row names a column.
func (s *Survey) Has(name string) bool { return s.traits[name] != nil }

// Schema returns the known columns, followed by the others that were found and are not skipped.
// One of those takes the type of its first namesake among the hints, or else a type that fits its values.
func (s *Survey) Schema(known, hints *Schema, skipped ...string) *Schema {
	columns := slices.Clone(known.model().Columns)
	taken := map[string]bool{}
	for _, name := range append(known.Names(), skipped...) {
		taken[name] = true
	}
	hinted := map[string]table.Type{}
	for _, hint := range slices.Backward(hints.model().Columns) {
		hinted[hint.Name] = hint.Type
	}
	for _, name := range s.names {
		if taken[name] {
			continue
		}
		column := table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: s.traits[name].kind()})}
		if hint, ok := hinted[name]; ok {
			column.Type = hint
		}
		columns = append(columns, column)
	}
	return ofColumns(columns)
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
