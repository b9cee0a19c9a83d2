package yson_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// vectorTree is how the vectors spell a node.
type vectorTree struct {
	String    *string
	StringHex *string `json:"string_hex"`
	Int64     *int64  `json:",string"`
	Uint64    *uint64 `json:",string"`
	Bits      *string
	Bool      *bool
	List      []vectorTree
	Map       []vectorPair
	Attrs     []vectorPair
}

type vectorPair struct {
	Key   string
	Value vectorTree
}

func (v *vectorTree) node() *yson.Node {
	n := &yson.Node{Attrs: vectorPairs(v.Attrs), Pairs: vectorPairs(v.Map)}
	switch {
	case v.String != nil:
		n.Kind, n.Text = yson.KindString, *v.String
	case v.StringHex != nil:
		n.Kind, n.Text = yson.KindString, string(must(hex.DecodeString(*v.StringHex)))
	case v.Int64 != nil:
		n.Kind, n.Int = yson.KindInt, *v.Int64
	case v.Uint64 != nil:
		n.Kind, n.Uint = yson.KindUint, *v.Uint64
	case v.Bits != nil:
		n.Kind, n.Double = yson.KindDouble, math.Float64frombits(must(strconv.ParseUint(*v.Bits, 16, 64)))
	case v.Bool != nil:
		n.Kind, n.Bool = yson.KindBool, *v.Bool
	case v.List != nil:
		n.Kind = yson.KindList
		for _, item := range v.List {
			n.Items = append(n.Items, item.node())
		}
	case v.Map != nil:
		n.Kind = yson.KindMap
	}
	return n
}

func vectorPairs(pairs []vectorPair) (out []yson.Pair) {
	for _, pair := range pairs {
		out = slices.DeleteFunc(out, func(p yson.Pair) bool { return p.Key == pair.Key })
		out = append(out, yson.Pair{Key: pair.Key, Value: pair.Value.node()})
	}
	return out
}

type syntaxVector struct {
	Kind, Text, Hex, File string
	Want                  json.RawMessage
	CppBinary             string `json:"cpp_binary"`
	CppText               string `json:"cpp_text"`
	TreeError             bool   `json:"tree_error"`
}

func (v *syntaxVector) check(t *testing.T, data []byte) {
	parse := map[string]func([]byte) (*yson.Node, error){
		"": yson.Parse, "node": yson.Parse, "list_fragment": readByteByByte,
		"map_fragment": func(data []byte) (*yson.Node, error) { return yson.Parse([]byte("{" + string(data) + "}")) },
	}[v.Kind]
	got, err := parse(data)
	rejected := string(v.Want) == `"error"`
	if v.Kind == "node" {
		if err := yson.Valid(data); (err != nil) != rejected {
			t.Errorf("Valid(%q) = %v", data, err)
		}
		if !rejected {
			equal(t, hex.EncodeToString(must(yson.MarshalFormat(yson.RawValue(data), yson.FormatBinary))), v.CppBinary)
			equal(t, string(must(yson.MarshalFormat(yson.RawValue(data), yson.FormatText))), v.CppText)
		}
	}
	if rejected || v.TreeError {
		if _, ok := errors.AsType[*yson.SyntaxError](err); !ok {
			t.Errorf("%s %q gave %v, %v; want a syntax error", v.Kind, data, got, err)
		}
		return
	}
	var want vectorTree
	succeed(t, json.Unmarshal(v.Want, &want))
	if err != nil || !got.Equal(want.node()) {
		t.Fatalf("%s %q gave %v, %v; want %v", v.Kind, data, got, err, want.node())
	}
}

func TestSyntaxVectors(t *testing.T) {
	var vectors struct {
		Cases []syntaxVector
		Depth []struct {
			Lists     int
			Innermost string
			OK        bool
			PullOK    *bool `json:"pull_ok"`
		}
	}
	succeed(t, json.Unmarshal(must(os.ReadFile("testdata/syntax.json")), &vectors))
	if len(vectors.Cases) == 0 || len(vectors.Depth) == 0 {
		t.Fatal("a group of vectors is empty")
	}
	for _, v := range vectors.Cases {
		v.check(t, append([]byte(v.Text), must(hex.DecodeString(v.Hex))...))
	}
	for _, v := range vectors.Depth {
		err := yson.Valid([]byte(strings.Repeat("[", v.Lists) + v.Innermost + strings.Repeat("]", v.Lists)))
		if want := v.OK && (v.PullOK == nil || *v.PullOK); (err == nil) != want {
			t.Errorf("%d lists around %q: %v", v.Lists, v.Innermost, err)
		}
	}
}

// These replies of a real cluster belong to another project, so they are not in the repository.
func TestRepliesOfACluster(t *testing.T) {
	const folder = "../../../shared/vectors"
	index, err := os.ReadFile(filepath.Join(folder, "yson.json"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the captured replies are not beside the repository:", err)
	}
	var vectors struct{ Files []syntaxVector }
	succeed(t, json.Unmarshal(must(index, err), &vectors))
	if len(vectors.Files) == 0 {
		t.Fatal("no replies are listed")
	}
	for _, v := range vectors.Files {
		v.check(t, must(os.ReadFile(filepath.Join(folder, v.File))))
	}
}

func TestCoercionVectors(t *testing.T) {
	var vectors struct {
		Cases []struct{ Type, Text, Want string }
	}
	succeed(t, json.Unmarshal(must(os.ReadFile("testdata/coercions.json")), &vectors))
	zeros := map[string]any{
		"bool": false, "int32": int32(0), "int64": int64(0), "uint64": uint64(0), "double": 0.0, "string": "",
		"duration": time.Duration(0), "instant": time.Time{}, "size": yson.Size(0),
	}
	for _, v := range vectors.Cases {
		if v.Type == "enum" { // Go has none; a type brings its own UnmarshalText
			continue
		}
		dst := reflect.New(reflect.TypeOf(zeros[v.Type]))
		_, err := parse(t, v.Text).Decode(dst.Interface())
		got := dst.Elem().Interface()
		switch value := got.(type) {
		case time.Duration:
			got = value.Microseconds()
		case time.Time:
			got = value.UnixMicro()
		case float64:
			got = strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%.1f", value), "+"))
		}
		if err != nil {
			got = "error"
		}
		if fmt.Sprint(got) != v.Want {
			t.Errorf("%s as %s = %v (%v), want %s", v.Text, v.Type, got, err, v.Want)
		}
	}
}
