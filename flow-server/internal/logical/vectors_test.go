package logical_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestValueVectors(t *testing.T) {
	var vectors struct {
		Values []struct {
			Type  string `json:"type_v3"`
			Value vectorValue
			OK    bool
		}
		Decimals []struct {
			Text, Hex        string
			Precision, Scale int
		}
	}
	loadVectors(t, "testdata/values.json", &vectors)
	for _, c := range vectors.Values {
		if err := logical.Validate(column(c.Type), row(c.Value.cell())); (err == nil) != c.OK {
			t.Errorf("%v in %s: got the error %v", c.Value, c.Type, err)
		}
	}
	for _, c := range vectors.Decimals {
		s := column(decimal(strconv.Itoa(c.Precision), strconv.Itoa(c.Scale)))
		stored := must(logical.Pack(nil, &s.Columns[0].Type, []byte(c.Text)))
		if got := hex.EncodeToString(stored); got != c.Hex {
			t.Errorf("%s is stored as %s, want %s", c.Text, got, c.Hex)
		}
		if got := string(must(logical.Unpack(nil, &s.Columns[0].Type, stored))); got != c.Text {
			t.Errorf("%s reads back as %s", c.Text, got)
		}
	}
}

func loadVectors(t *testing.T, path string, dst any) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), dst); err != nil {
		t.Fatal(err)
	}
}

type vectorValue struct {
	ID              int
	Type, Hex, Bits string
	Value           any
}

func (v vectorValue) cell() table.Value {
	s := fmt.Sprint(v.Value)
	switch v.Type {
	case "int64":
		return signed(must(strconv.ParseInt(s, 10, 64)))
	case "uint64":
		return unsigned(must(strconv.ParseUint(s, 10, 64)))
	case "double":
		return table.Value{Type: table.ValueDouble, Bits: must(strconv.ParseUint(v.Bits, 16, 64))}
	case "boolean":
		return table.Value{Type: table.ValueBool, Bits: map[string]uint64{"true": 1}[s]}
	case "null":
		return null
	}
	if v.Value == nil {
		s = string(must(hex.DecodeString(v.Hex)))
	}
	types := map[string]table.ValueType{"string": table.ValueString, "any": table.ValueAny, "composite": table.ValueComposite}
	return table.Value{Type: types[v.Type], Bytes: []byte(s)}
}
