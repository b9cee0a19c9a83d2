package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// This file holds what YTsaurus demands of any table's schema. Flow demands it of a stream's, but for columns that start with $.

const (
	maxTypeDepth = 32
	// maxTypeCount limits the types in all of a schema's columns, and maxLocks their different locks.
	maxTypeCount = 32<<10 - 1
	maxLocks     = 31
)

var aggregates = []string{"sum", "min", "max", "first", "xdelta", "dict_sum"}

// checkTypes checks the column types of a stream's schema. Each finding goes to the column of that name at p, or else to p.
func checkTypes(p *place.Place, stream string, schema *table.Schema) {
	count := 0
	for _, column := range schema.Columns {
		if strings.HasPrefix(column.Name, "$") {
			continue
		}
		if err := checkType(&column.Type, nesting{}); err != nil {
			p.At(column.Name).Errorf("column %q of stream %q: %v", column.Name, stream, err)
		}
		count += countTypes(&column.Type)
	}
	if count > maxTypeCount {
		p.Errorf("the columns of stream %q are made of %d types, but a schema may have at most %d", stream, count, maxTypeCount)
	}
}

// nesting says what encloses a type.
type nesting struct {
	depth     int
	parent    table.Kind
	inDictKey bool
}

// checkType returns the first fault of a type or of its parts.
func checkType(t *table.Type, in nesting) error {
	switch {
	case in.depth > maxTypeDepth:
		return fmt.Errorf("its type is nested more than %d deep", maxTypeDepth)
	case in.inDictKey && (t.Kind == table.Any || t.Kind == table.JSON):
		return fmt.Errorf("the key of a dict cannot hold %v", t.Kind)
	case t.Kind == table.Any && in.parent != table.Optional:
		return errors.New("yson may stand only in an optional; write {type_name = optional; item = yson}")
	case !utf8.ValidString(t.Tag):
		return fmt.Errorf("the tag %q is not UTF-8", t.Tag)
	}
	for _, member := range t.Members {
		if !utf8.ValidString(member.Name) {
			return fmt.Errorf("the member name %q is not UTF-8", member.Name)
		}
	}
	for _, part := range partsOf(t) {
		if err := checkType(part, nesting{in.depth + 1, t.Kind, in.inDictKey || part == t.Key}); err != nil {
			return err
		}
	}
	return nil
}

func partsOf(t *table.Type) []*table.Type {
	parts := slices.DeleteFunc([]*table.Type{t.Key, t.Item}, func(part *table.Type) bool { return part == nil })
	for i := range t.Members {
		parts = append(parts, &t.Members[i].Type)
	}
	return parts
}

// countTypes counts a type and its parts. An optional simple type counts as one.
func countTypes(t *table.Type) int {
	count := 1
	for _, part := range partsOf(t) {
		count += countTypes(part)
	}
	if t.Kind == table.Optional && count == 2 {
		return 1
	}
	return count
}

// readStorageKeys reads the keys that say how a table stores a column. They mean nothing to Flow, which still parses them.
func readStorageKeys(column *place.Place) {
	column.Allow(place.Flag, "materialized")
	column.Allow(place.Int64, "max_inline_hunk_size")
	column.Allow(place.Text, "aggregate")
	for _, key := range []string{"lock", "group", "stable_name"} {
		if at := column.At(key); at.Node != nil && (at.Text("") == "" || len(at.Node.Text) > table.MaxNameSize) {
			at.Refusef("%s must be a string of 1 to %d bytes", key, table.MaxNameSize)
		}
	}
}

// checkStorage checks what those keys say in a stream's schema.
func checkStorage(p *place.Place, schema *table.Schema) {
	locks := map[string]bool{}
	for at, column := range columnsOf(p, schema) {
		if strings.HasPrefix(column.Name, "$") {
			continue
		}
		if stable := at.At("stable_name"); cmp.Or(stable.Text(""), column.Name) != column.Name {
			stable.Errorf("a stream's column cannot have a stable_name other than its name")
		}
		aggregate := at.At("aggregate")
		// Those of nested tables take arguments, and YTsaurus's own start with an underscore.
		if name := aggregate.Text("sum"); !slices.Contains(aggregates, name) && !strings.HasPrefix(name, "nested_") && !strings.HasPrefix(name, "_") {
			aggregate.Errorf("aggregate must be one of %s, not %s", strings.Join(aggregates, ", "), aggregate)
		}
		checkHunkSize(at.At("max_inline_hunk_size"), column, aggregate.Node != nil)
		if lock := at.At("lock").Text(""); lock != "" {
			locks[lock] = true
		}
	}
	if len(locks) > maxLocks {
		p.Errorf("the schema has %d locks, but may have at most %d", len(locks), maxLocks)
	}
}

func checkHunkSize(p *place.Place, column table.Column, aggregated bool) {
	if p.Node == nil {
		return
	}
	place.PositiveInt64(p)
	if stored := column.Type.ValueType(); aggregated || stored != table.ValueString && stored != table.ValueAny && stored != table.ValueComposite {
		p.Errorf("max_inline_hunk_size needs a column that is stored as a string and has no aggregate")
	}
}
