package rowcodec_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/rownode"
)

func TestRowsFromNodes(t *testing.T) {
	for _, c := range []struct{ typ, input, shown string }{
		{"uint8", "5", "5u"},
		{"int8", "5.", "5"},
		{"double", "5", "5."},
		{"uint64", `"18446744073709551615"`, "18446744073709551615u"},
		{list("bool"), `["true"]`, "[%true]"},
		{dict("int8", "bool"), `{"1"=%true}`, "[[1;%true]]"},
		{"timestamp", `"2023-11-15 01:13:20.123456+03:00"`, "1700000000123456u"},
		{"date", `"1970-01-03"`, "2u"},
		{"interval", `"1.5s"`, "1500000"},
		{"tz_date", `"2024-05-01[#7]"`, `"2024-05-01T00:00:00Z[#7]"`},
		{"json", "{a=[1u;#;%true]}", `"{\"a\":[1,null,true]}"`},
		{money, "3.1", `"3.10"`},
		{money, "3u", `"3.00"`},
		{pointType, "[1]", "{a=1;b=#}"},
		{list(pointType), "[{b=x;a=1u}]", "[{a=1;b=x}]"},
		{choiceType, "{word=x}", "[word;x]"},
		{choiceType, "[0;1]", "[number;1]"},
		{dict("utf8", "uint8"), "[[a;1]]", "{a=1u}"},
		{dict("utf8", "uint8"), "[[a;1];[a;2]]", "[[a;1u];[a;2u]]"},
	} {
		s := column(c.typ)
		if got := must(rownode.ToNode(s, must(fromNode(s, node("{c="+c.input+"}"))))).Get("c"); !got.Equal(node(c.shown)) {
			t.Errorf("%s in %s is shown as %v, want %s", c.input, c.typ, got, c.shown)
		}
	}
	for _, c := range []struct{ typ, input, want string }{
		{"int8", "{}", "required"},
		{"int8", "{c=1.5}", "does not take"},
		{"int8", "{c=300}", "outside"},
		{"double", "{c=9007199254740993}", "does not take"},
		{"string", "{c=1}", "does not take"},
		{"int8", "{c=one}", `does not take the string "one"`},
		{"timestamp", "{c=yesterday}", "not a time"},
		{decimal("30", "2"), "{c=12345678901234567.89}", "as a string"},
		{optional("yson"), "{c=<a=1>2}", "attributes"},
		{pointType, "{c={a=1;z=2}}", `no member "z"`},
		{list(pointType), "{c=[{b=x}]}", `item 0: member "a"`},
		{choiceType, "{c=[other;1]}", "no alternative"},
	} {
		_, err := fromNode(column(c.typ), node(c.input))
		wantError(t, err, c.want)
	}
}
