package table

import (
	"slices"
	"strings"
)

// A derived spec adds columns to a stream where its readers need a key that the rows lack. The
// stream's producer fills them, they come last, and neither user code nor a sink sees them.
// A cluster stores these names, so they must never change.
const (
	// OrderColumn holds a hash of the key of a message's parent. A step without a key of its own is
	// grouped by it, which keeps the order of the step before.
	OrderColumn = "flowgo_order"
	keyMark     = "__flowgo_"
)

// AddedKeyColumn names the copy of a key's column that all the inputs of a computation share.
func AddedKeyColumn(column, computation string) string { return column + keyMark + computation }

// IsAdded reports whether a column is one that derivation adds.
func IsAdded(name string) bool { return name == OrderColumn || strings.Contains(name, keyMark) }

// WithoutAdded returns the columns of a stream that user code sees.
func (s *Schema) WithoutAdded() *Schema {
	return &Schema{Columns: slices.DeleteFunc(slices.Clone(s.Columns), func(c Column) bool { return IsAdded(c.Name) })}
}

// WithDeclaredNames returns a key's schema with the names that the code gave to its columns.
func (s *Schema) WithDeclaredNames() *Schema {
	renamed := &Schema{Columns: slices.Clone(s.Columns)}
	for i := range renamed.Columns {
		renamed.Columns[i].Name, _, _ = strings.Cut(renamed.Columns[i].Name, keyMark)
	}
	return renamed
}

// PlainNames returns the names of the columns that have no expression.
func (s *Schema) PlainNames() (names []string) {
	for _, column := range s.Columns {
		if column.Expression == "" {
			names = append(names, column.Name)
		}
	}
	return names
}
