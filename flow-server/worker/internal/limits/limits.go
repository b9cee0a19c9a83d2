// Package limits holds a companion's answers to the sizes and depths that a real worker can take.
// They are written apart from the server's limits, since the server is tested against them.
package limits

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

const (
	// MaxMessageSize holds unless a computation's spec allows more.
	MaxMessageSize = 16 << 20
	// MaxStateSize is what a cell of the table of internal states holds.
	MaxStateSize = 16 << 20
	// maxJSONDepth is known to be safe. A real worker validates JSON by recursion, with no limit.
	maxJSONDepth = 255
)

// A real worker measures a message as it lies in its memory, not as it was sent.
const (
	messageOverhead = 56
	rowOverhead     = 40
	cellOverhead    = 16
	// An id or a stream's name has a header, which is larger if one byte cannot hold its length.
	shortNameOverhead, longNameOverhead = 17, 25
	maxShortName                        = 255
)

func nameSize(length int) int {
	if length > maxShortName {
		return longNameOverhead + length
	}
	return shortNameOverhead + length
}

// CheckSize holds a message with a valid payload to the limit.
func CheckSize(id []byte, stream string, schema *table.Schema, payload []byte, limit int) error {
	size := messageOverhead + nameSize(len(id)) + nameSize(len(stream)) + rowOverhead + cellOverhead*len(schema.Columns)
	if size+len(payload) <= limit {
		return nil // the payload is longer than the strings in it
	}
	for _, value := range rowkey.Cells(nil, payload) {
		size += len(value.Bytes)
	}
	if size > limit {
		return client.Rejected("a message for stream %q has %d bytes with its id and %d for each column, and the limit is %d",
			stream, size, cellOverhead, limit)
	}
	return nil
}

// JSONColumns returns the positions of the columns that have json anywhere in their type.
func JSONColumns(schema *table.Schema) (positions []int) {
	for i := range schema.Columns {
		if holdsJSON(&schema.Columns[i].Type) {
			positions = append(positions, i)
		}
	}
	return positions
}

func holdsJSON(t *table.Type) bool {
	if t == nil {
		return false
	}
	return t.Kind == table.JSON || holdsJSON(t.Item) || holdsJSON(t.Key) ||
		slices.ContainsFunc(t.Members, func(m table.Member) bool { return holdsJSON(&m.Type) })
}

// CheckJSONDepth looks at the given columns of a row. Any other fault is left to the row's validation.
func CheckJSONDepth(schema *table.Schema, columns []int, row []byte) error {
	if len(columns) == 0 {
		return nil
	}
	values, err := table.DecodeRow(nil, row)
	if err != nil || len(values) != len(schema.Columns) {
		return nil
	}
	for _, at := range columns {
		column := &schema.Columns[at]
		if depth := cellDepth(column.Type, values[at]); depth > maxJSONDepth {
			return fmt.Errorf("column %q: %w", column.Name,
				client.Aborted("its JSON is nested %d deep, and more than %d levels can overflow the worker's stack", depth, maxJSONDepth))
		}
	}
	return nil
}

func cellDepth(t table.Type, value table.Value) int {
	if value.Type == table.ValueString {
		return jsonDepth(value.Bytes)
	}
	n, err := yson.Parse(value.Bytes)
	if err != nil {
		return 0
	}
	return deepestJSON(t, n)
}

// deepestJSON walks a value in the form that it has inside a composite, where all but scalars are lists.
func deepestJSON(t table.Type, n *yson.Node) (depth int) {
	t = *t.Base()
	switch t.Kind {
	case table.JSON:
		return jsonDepth([]byte(n.Text))
	case table.Optional, table.List:
		for _, item := range n.Items {
			depth = max(depth, deepestJSON(*t.Item, item))
		}
	case table.Dict:
		pair := table.Type{Kind: table.Tuple, Members: []table.Member{{Type: *t.Key}, {Type: *t.Item}}}
		return deepestJSON(table.Type{Kind: table.List, Item: &pair}, n)
	case table.Struct, table.Tuple:
		for i := range min(len(n.Items), len(t.Members)) {
			depth = max(depth, deepestJSON(t.Members[i].Type, n.Items[i]))
		}
	case table.Variant:
		if len(n.Items) == 2 && uint64(n.Items[0].Int) < uint64(len(t.Members)) {
			return deepestJSON(t.Members[n.Items[0].Int].Type, n.Items[1])
		}
	}
	return depth
}

// jsonDepth returns how many arrays and objects are open at once.
func jsonDepth(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
