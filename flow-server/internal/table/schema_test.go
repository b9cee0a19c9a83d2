package table_test

import (
	"errors"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestSchemaFaults(t *testing.T) {
	for input, want := range map[string]string{
		"[{name=a;type=bool}]":                                               `column "a": unknown type "bool" in "type"; did you mean "boolean"?`,
		"[{name=a;type_v3=any}]":                                             `did you mean "yson"?`,
		"[{name=a;type=list}]":                                               "write type_v3={type_name=list;...}",
		"[{name=a;type={type_name=list}}]":                                   `goes in "type_v3"`,
		"[{name=a;type_v3={type_name=list}}]":                                `"item" is missing`,
		"[{name=a;type=int64};{name=a;type=int64}]":                          "two columns",
		"[{name=a;type=int64;sort_order=up}]":                                "ascending or descending",
		"[{name=a;type=int64;required=maybe}]":                               "%true or %false",
		"[{name=a;type=int64;type_v3=utf8}]":                                 `"type" must be utf8`,
		"[{name=a;type_v3=" + decimal("5", "6") + "}]":                       "from 0 to 5",
		"[{name=a;type_v3=" + decimal("77", "0") + "}]":                      "from 1 to 76",
		"[{name=a;type_v3={type_name=variant}}]":                             `"members" is missing`,
		"[a]":                                                                "must be a map",
		"[{name=xxx;type=default":                                            "';' or '}'",
		"[{name=a;type_v3=" + composite("struct", "x bool", "x bool") + "}]": "two members",
	} {
		_, err := table.ParseSchema([]byte(input))
		wantError(t, err, want)
	}
}

func TestSchemaFaultsComeTogetherWithPositions(t *testing.T) {
	_, err := table.ParseSchema([]byte("[\n{name=a;type=int};\n{name=b}]"))
	wantError(t, err, `column "a"`, `column "b"`)
	if fault, ok := errors.AsType[*table.SchemaError](err); !ok || fault.Pos.String() != "2:14" {
		t.Errorf("got %#v", fault)
	}
}
