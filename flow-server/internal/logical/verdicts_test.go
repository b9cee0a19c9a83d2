package logical_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// storedCell returns the cell that holds a value in text YSON, in a column of this value type.
func storedCell(value string, as table.ValueType) table.Value {
	r := yson.NewReaderFromBytes([]byte(value))
	switch kind := r.Next(); {
	case value == "#":
		return null
	case as == table.ValueAny, as == table.ValueComposite:
		return table.Value{Type: as, Bytes: binaryYSON(value)}
	case kind == yson.KindInt:
		return signed(r.Int64())
	case kind == yson.KindUint:
		return unsigned(r.Uint64())
	case kind == yson.KindDouble:
		return table.Value{Type: table.ValueDouble, Bits: math.Float64bits(r.Float64())}
	case kind == yson.KindBool:
		return table.Value{Type: table.ValueBool, Bits: r.Uint64()}
	case kind == yson.KindString:
		return text(r.String())
	}
	return anyCell(value)
}

func TestWeTakeWhatTheRealWorkerTakes(t *testing.T) {
	for line := range bytes.Lines(must(os.ReadFile("testdata/column-values.jsonl"))) {
		var verdict struct {
			Type, Value string
			Accepted    bool `json:"worker_accepts"`
		}
		if err := json.Unmarshal(line, &verdict); err != nil {
			t.Fatal(err)
		}
		if verdict.Value == "<>1" {
			continue // the worker drops an empty block of attributes before it delivers the value
		}
		schema := column(verdict.Type)
		stored := row(storedCell(verdict.Value, schema.Columns[0].Type.ValueType()))
		if err := logical.Validate(schema, stored); (err == nil) != verdict.Accepted {
			t.Errorf("%s: %v", line, err)
		}
		if !verdict.Accepted {
			continue
		}
		if copied, err := must(logical.NewProjection(schema, schema)).Append(nil, stored); err != nil || !bytes.Equal(copied, stored) {
			t.Errorf("%s is not copied: %v", line, err)
		}
		// Reading may refuse a value that the Go type cannot hold. What was read can be written again.
		var columns map[string]any
		if converter := rowcodec.NewConverter(schema); converter.Decode(stored, &columns) == nil {
			if _, err := converter.Encode(columns); err != nil {
				t.Errorf("%s is not written again: %v", line, err)
			}
		}
	}
}
