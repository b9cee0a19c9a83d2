package query

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestFarmHashVectors(t *testing.T) { checkHashVectors(t, "testdata/farmhash.json") }

// The cases that come from YTsaurus's own tests are not in the repository.
func TestUpstreamFarmHashVectors(t *testing.T) {
	const path = "../../../../shared/vectors/farmhash.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("YTsaurus's test cases are not beside the repository:", err)
	}
	checkHashVectors(t, path)
}

func checkHashVectors(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var vectors struct {
		Cases []struct {
			Args []struct {
				Type, Bits, Hex string
				Value           any
			}
			Hash uint64 `json:"farm_hash,string"`
		}
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, vector := range vectors.Cases {
		var args []term
		for _, arg := range vector.Args {
			value, text := table.Value{}, fmt.Sprint(arg.Value)
			switch arg.Type {
			case "int64":
				n, _ := strconv.ParseInt(text, 10, 64)
				value.Bits = uint64(n)
			case "uint64":
				value.Bits, _ = strconv.ParseUint(text, 10, 64)
			case "double":
				value.Bits, _ = strconv.ParseUint(arg.Bits, 16, 64)
			case "boolean":
				value.Bits = map[string]uint64{"true": 1}[text]
			case "string":
				if value = (table.Value{Type: table.ValueString, Bytes: []byte(text)}); arg.Value == nil {
					value.Bytes, _ = hex.DecodeString(arg.Hex)
				}
			}
			// The type is left out, since the vectors have doubles, which an expression cannot hash.
			args = append(args, literal(table.ValueNull, value))
		}
		hash, err := farmHash(args)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := hash.evaluate(nil); got.Bits != vector.Hash {
			t.Errorf("farm_hash(%v) = %v, want %d", vector.Args, got, vector.Hash)
		}
	}
}
