package spec_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func TestParseExpression(t *testing.T) {
	got, err := spec.ParseExpression(" FARM_HASH( a ,[b c], any_to_yson_string(`d`))")
	expect(t, "error", err, nil)
	expect(t, "expression", got, spec.Expression{Function: "farm_hash", Args: []spec.Expression{
		{Column: "a"}, {Column: "b c"}, {Function: "any_to_yson_string", Args: []spec.Expression{{Column: "d"}}},
	}})
	for _, text := range []string{"", "f(", "f()", "f(a,)", "f(a) % 2", "f(1)", `f("a")`, "f(null)", "a b"} {
		if _, err := spec.ParseExpression(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzExpression(f *testing.F) {
	f.Add("farm_hash(a, g([b]))")
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := spec.ParseExpression(text); err == nil && (e.Column == "") == (len(e.Args) == 0) {
			t.Errorf("%q gives %+v, which is neither a column nor a call", text, e)
		}
	})
}
