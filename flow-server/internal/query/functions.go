package query

import (
	"fmt"
	"slices"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var functions = []string{"farm_hash", "is_null", "any_to_yson_string"}

func unknownFunction(name string) error {
	// No function of the language is spelt nearly like this one.
	if hint := suggest.Hint(name, []string{"farm_hash"}); hint != "" {
		return fmt.Errorf("there is no function %q%s", name, hint)
	}
	return unsupported("the function " + name)
}

func call(name string, args []term) (term, error) {
	switch {
	case name == "farm_hash":
		return farmHash(args)
	case !slices.Contains(functions, name):
		return term{}, unknownFunction(name)
	case len(args) != 1:
		return term{}, fmt.Errorf("%s takes one argument, not %d", name, len(args))
	case name == "is_null":
		return apply1(table.ValueBool, args[0], func(x table.Value) (table.Value, error) { return boolValue(x.Type == table.ValueNull), nil }), nil
	case !args[0].mayBe(table.ValueAny) && args[0].kind != table.ValueComposite:
		return term{}, fmt.Errorf("%s does not take %v", name, args[0].kind)
	}
	return apply1(table.ValueString, args[0], toText), nil
}

func toText(x table.Value) (table.Value, error) {
	if x.Type == table.ValueNull {
		return null, nil
	}
	text, err := yson.Marshal(yson.RawValue(x.Bytes))
	return table.Value{Type: table.ValueString, Bytes: text}, err
}

func farmHash(args []term) (term, error) {
	for _, arg := range args {
		switch arg.kind {
		case table.ValueDouble:
			return term{}, fmt.Errorf("farm_hash does not take %v", arg.kind)
		case table.ValueAny, table.ValueComposite:
			return term{}, fmt.Errorf("farm_hash takes %v only through any_to_yson_string", arg.kind)
		}
	}
	return term{kind: table.ValueUint64, evaluate: func(row []table.Value) (table.Value, error) {
		hash := uint64(0xdeadc0de)
		for _, arg := range args {
			value, err := arg.evaluate(row)
			if err != nil {
				return null, err
			}
			fingerprint := mix(value.Bits)
			if value.Type == table.ValueString {
				fingerprint = farm.Fingerprint64(value.Bytes)
			}
			folded := (hash ^ fingerprint) * hashMultiplier
			hash = mix(fingerprint ^ folded ^ folded>>47)
		}
		return table.Value{Type: table.ValueUint64, Bits: hash ^ uint64(len(args))}, nil
	}}, nil
}

const hashMultiplier = 0x9ddfea08eb382d69

func mix(x uint64) uint64 {
	x *= hashMultiplier
	x = (x ^ x>>44) * hashMultiplier
	return (x ^ x>>41) * hashMultiplier
}
