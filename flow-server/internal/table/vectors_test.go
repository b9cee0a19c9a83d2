package table_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/table/tabletest"
)

func TestRowVectors(t *testing.T) { checkRowVectors(t, "testdata/rows.json") }

// The cases that come from YTsaurus's own tests are not in the repository.
func TestUpstreamRowVectors(t *testing.T) {
	const path = "../../../../shared/vectors/rows.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("YTsaurus's test cases are not beside the repository:", err)
	}
	checkRowVectors(t, path)
}

func checkRowVectors(t *testing.T, path string) {
	var vectors struct {
		Cases, Rejected []struct {
			Name, Hex string
			Values    []tabletest.VectorValue
		}
	}
	tabletest.LoadVectors(t, path, &vectors)
	for _, c := range vectors.Cases {
		data := must(hex.DecodeString(c.Hex))
		got, err := table.DecodeRow(nil, data)
		if c.Name == "sentinels" {
			wantError(t, err, "malformed row")
			continue
		}
		var want []table.Value
		positional := c.Values != nil
		for i, v := range c.Values {
			want, positional = append(want, v.Cell()), positional && v.ID == i
		}
		if err != nil || !bytes.Equal(row(got...), row(want...)) {
			t.Errorf("%s: got %v, %v; want %v", c.Name, got, err, want)
		}
		if positional && !bytes.Equal(row(want...), data) {
			t.Errorf("%s: wrote %x, want %x", c.Name, row(want...), data)
		}
		allNull := !slices.ContainsFunc(want, func(v table.Value) bool { return v.Type != table.ValueNull })
		if table.IsNullRow(data) != allNull {
			t.Errorf("%s: IsNullRow is not %t", c.Name, allNull)
		}
	}
	for _, c := range vectors.Rejected {
		data := must(hex.DecodeString(c.Hex))
		if _, err := table.DecodeRow(nil, data); err == nil || table.IsNullRow(data) {
			t.Errorf("%s was accepted", c.Name)
		}
	}
}

func TestSchemaVectors(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Input string
			Want  json.RawMessage
		}
	}
	tabletest.LoadVectors(t, "testdata/schemas.json", &vectors)
	for _, c := range vectors.Cases {
		s, err := table.ParseSchema([]byte(c.Input))
		if refuse := string(c.Want) == `"error"`; refuse || err != nil {
			if refuse != (err != nil) {
				t.Errorf("%s: got the error %v", c.Input, err)
			}
			continue
		}
		var want struct {
			Text, Binary string
			Columns      []struct {
				Required  bool
				ValueType string `json:"value_type"`
			}
		}
		if err := json.Unmarshal(c.Want, &want); err != nil {
			t.Fatal(err)
		}
		written := must(s.MarshalYSON())
		if got := string(must(s.MarshalText())); got != want.Text || hex.EncodeToString(written) != want.Binary {
			t.Errorf("%s:\n got %s\nwant %s", c.Input, got, want.Text)
		}
		for i, column := range want.Columns {
			if got := s.Columns[i]; got.Required() != column.Required || got.Type.ValueType().String() != column.ValueType {
				t.Errorf("%s: column %d is %v, want %+v", c.Input, i, got, column)
			}
		}
		if !s.Equal(schemaOf(string(written))) {
			t.Errorf("%s does not read back equal", c.Input)
		}
	}
}
