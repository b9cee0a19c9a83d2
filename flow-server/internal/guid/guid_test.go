package guid_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestGUIDVectors(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Text string
			Want json.RawMessage
		}
	}
	data, err := os.ReadFile("testdata/guids.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &vectors); err != nil {
		t.Fatal(err)
	}
	for _, c := range vectors.Cases {
		got, err := guid.Parse(c.Text)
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
		expect(t, c.Text, got, guid.GUID{First: want.First, Second: want.Second})
		expect(t, c.Text, got.String(), want.Canonical)
	}
}

func FuzzGUID(f *testing.F) {
	f.Add("1-84-3FF012F-be9399a3")
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := guid.Parse(text); err == nil {
			canonical, _ := id.MarshalText()
			back, _ := guid.Parse(string(canonical))
			expect(t, text, back, id)
		}
	})
}

func ExampleParse() {
	id, err := guid.Parse("0-A-0-0b")
	fmt.Println(id, id.First, id.Second, err)
	// Output: 0-a-0-b 11 10 <nil>
}
