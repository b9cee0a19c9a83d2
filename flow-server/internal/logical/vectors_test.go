package logical_test

import (
	"encoding/hex"
	"strconv"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table/tabletest"
)

func TestValueVectors(t *testing.T) {
	var vectors struct {
		Values []struct {
			Type  string `json:"type_v3"`
			Value tabletest.VectorValue
			OK    bool
		}
		Decimals []struct {
			Text, Hex        string
			Precision, Scale int
		}
	}
	tabletest.LoadVectors(t, "testdata/values.json", &vectors)
	for _, c := range vectors.Values {
		if err := logical.Validate(column(c.Type), row(c.Value.Cell())); (err == nil) != c.OK {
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
