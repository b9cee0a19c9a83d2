package rowkey

import (
	"fmt"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const hashMultiplier = 0x9ddfea08eb382d69

type hashColumn struct {
	at   int
	args []hashArgument
}

type hashArgument struct {
	column int
	asText bool // through any_to_yson_string
}

func hashArguments(key *table.Schema, text string) ([]hashArgument, error) {
	unmodelled := fmt.Errorf("the embedded worker evaluates only farm_hash of the key's plain columns, not the expression %q", text)
	call, err := spec.ParseExpression(text)
	if err != nil || call.Function != "farm_hash" {
		return nil, unmodelled
	}
	var args []hashArgument
	for _, arg := range call.Args {
		asText := arg.Function == "any_to_yson_string" && len(arg.Args) == 1
		if asText {
			arg = arg.Args[0]
		}
		at := key.Index(arg.Column)
		if at < 0 || key.Columns[at].Expression != "" {
			return nil, unmodelled
		}
		if physical := key.Columns[at].Type.ValueType(); asText != (physical == table.ValueAny || physical == table.ValueComposite) {
			return nil, fmt.Errorf("farm_hash takes scalar columns as they are and others through any_to_yson_string, but %q is %v", arg.Column, key.Columns[at].Type)
		}
		args = append(args, hashArgument{at, asText})
	}
	return args, nil
}

// evaluate is YTsaurus's farm_hash.
func (h hashColumn) evaluate(key []table.Value) (uint64, error) {
	hash := uint64(0xdeadc0de)
	for _, arg := range h.args {
		value := key[arg.column]
		fingerprint := mix(value.Bits)
		if value.Type == table.ValueString {
			fingerprint = farm.Fingerprint64(value.Bytes)
		} else if arg.asText && value.Type != table.ValueNull {
			text, err := yson.Marshal(yson.RawValue(value.Bytes))
			if err != nil {
				return 0, err
			}
			fingerprint = farm.Fingerprint64(text)
		}
		folded := (hash ^ fingerprint) * hashMultiplier
		hash = mix(fingerprint ^ folded ^ folded>>47)
	}
	return hash ^ uint64(len(h.args)), nil
}

func mix(x uint64) uint64 {
	x *= hashMultiplier
	x = (x ^ x>>44) * hashMultiplier
	return (x ^ x>>41) * hashMultiplier
}
