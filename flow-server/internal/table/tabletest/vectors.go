package tabletest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// LoadVectors reads a JSON file of measured cases.
func LoadVectors(t *testing.T, path string, dst any) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), dst); err != nil {
		t.Fatal(err)
	}
}

// VectorValue is a cell as such a file spells it.
type VectorValue struct {
	ID              int
	Type, Hex, Bits string
	Value           any
}

// Cell returns the cell.
func (v VectorValue) Cell() table.Value {
	s := fmt.Sprint(v.Value)
	switch v.Type {
	case "int64":
		return Signed(must(strconv.ParseInt(s, 10, 64)))
	case "uint64":
		return Unsigned(must(strconv.ParseUint(s, 10, 64)))
	case "double":
		return table.Value{Type: table.ValueDouble, Bits: must(strconv.ParseUint(v.Bits, 16, 64))}
	case "boolean":
		return table.Value{Type: table.ValueBool, Bits: map[string]uint64{"true": 1}[s]}
	case "null":
		return Null
	}
	if v.Value == nil {
		s = string(must(hex.DecodeString(v.Hex)))
	}
	types := map[string]table.ValueType{"string": table.ValueString, "any": table.ValueAny, "composite": table.ValueComposite}
	return table.Value{Type: types[v.Type], Bytes: []byte(s)}
}
