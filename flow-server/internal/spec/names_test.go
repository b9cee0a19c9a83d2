package spec_test

import (
	"encoding/json"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func TestGUIDVectors(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Text string
			Want json.RawMessage
		}
	}
	if err := json.Unmarshal(readShared(t, "vectors/guid.json"), &vectors); err != nil {
		t.Fatal(err)
	}
	for _, c := range vectors.Cases {
		var got spec.GUID
		err := got.UnmarshalText([]byte(c.Text))
		expect(t, c.Text+" refused", err != nil, string(c.Want) == `"error"`)
		if err != nil {
			continue
		}
		var want struct {
			First     uint64 `json:"first,string"`
			Second    uint64 `json:"second,string"`
			Canonical string `json:"canonical"`
		}
		if err := json.Unmarshal(c.Want, &want); err != nil {
			t.Fatal(err)
		}
		expect(t, c.Text, got, spec.GUID{First: want.First, Second: want.Second})
		expect(t, c.Text, got.String(), want.Canonical)
	}
}

func FuzzGUID(f *testing.F) {
	f.Add("1-84-3FF012F-be9399a3")
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := spec.ParseGUID(text); err == nil {
			canonical, _ := id.MarshalText()
			back, _ := spec.ParseGUID(string(canonical))
			expect(t, text, back, id)
		}
	})
}

func TestSuggest(t *testing.T) {
	known := []string{"words", "wards", "/state", "id", "NYT::NFlow::TQueueSource"}
	for name, want := range map[string]string{
		"wrods": "words", "Words": "words", "wxrds": "wards", "state": "/state", "TQueueSource": "NYT::NFlow::TQueueSource",
		"at": "", "orders": "", "": "",
	} {
		if want != "" {
			want = `; did you mean "` + want + `"?`
		}
		expect(t, name, spec.Suggest(name, known), want)
	}
}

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
