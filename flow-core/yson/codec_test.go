package yson_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

type (
	score float64
	flag  bool
	name  string
	blob  []byte

	inner  struct{ A, B int }
	Shared struct{ B, C int }
	outer  struct {
		inner
		*Shared
		A string
	}

	tagged struct {
		Plain   int
		Renamed int     `yson:"renamed,key"`
		Skipped int     `yson:"-"`
		Dash    int     `yson:"-,"`
		Number  float32 `yson:"number,omitempty"`
		List    []int   `yson:",omitempty"`
		Pointer *int    `yson:",omitempty"`
		Any     any     `yson:",omitempty"`
		Struct  inner   `yson:",omitempty"`
	}

	richPath struct {
		Append bool   `yson:"append,attr,omitempty"`
		Path   string `yson:",value"`
	}

	// pair is written by stream hooks as a list.
	pair struct{ left, right int64 }
	// verbatim keeps what its hooks are given.
	verbatim struct{ data []byte }
	// packed has only binary hooks.
	packed struct{ b byte }
)

func (p pair) MarshalYSON(w *yson.Writer) error {
	w.BeginList()
	w.Int64(p.left)
	w.Any(p.right)
	w.EndList()
	return nil
}

func (p *pair) UnmarshalYSON(r *yson.Reader) error {
	for r.Next(); r.NextItem() && r.Next() == yson.KindInt; {
		p.left, p.right = p.right, r.Int64()
	}
	return r.Finish()
}

func (v verbatim) MarshalYSON() ([]byte, error) { return v.data, nil }

func (v *verbatim) UnmarshalYSON(data []byte) (err error) {
	v.data, err = yson.MarshalFormat(yson.RawValue(data), yson.FormatText)
	return err
}

func (p packed) MarshalBinary() ([]byte, error) { return []byte{p.b}, nil }

func (p *packed) UnmarshalBinary(data []byte) error {
	if len(data) != 1 {
		return errors.New("not one byte")
	}
	p.b = data[0]
	return nil
}

func TestValuesRoundTrip(t *testing.T) {
	moment := time.Date(2023, 11, 14, 22, 13, 20, 123456000, time.UTC)
	for _, c := range []struct {
		value any
		text  string
	}{
		{int8(-128), `-128`},
		{int16(-300), `-300`},
		{uint32(math.MaxUint32), `4294967295u`},
		{int64(math.MinInt64), `-9223372036854775808`},
		{float32(1.5), `1.5`},
		{[]score{2, score(math.Inf(-1))}, `[2.;%-inf;]`},
		{flag(true), `%true`},
		{[]name{"a b", ""}, `["a b";"";]`},
		{[][]byte{nil, {}, {0xff}}, `[#;"";"\xFF";]`},
		{blob{1}, `[1u;]`},
		{[2]byte{1, 2}, `[1u;2u;]`},
		{[]string(nil), `[]`},
		{[]int64(nil), `[]`},
		{strings.Split(strings.Repeat("a", 40), ""), "[" + strings.Repeat(`"a";`, 40) + "]"},
		{make([]uint64, 40), "[" + strings.Repeat(`0u;`, 40) + "]"},
		{make([]struct{}, 9), "[" + strings.Repeat(`{};`, 9) + "]"},
		{[]*int32{nil, new(int32(0)), new(int32(-4))}, `[#;0;-4;]`},
		{[]*string{nil, new("")}, `[#;"";]`},
		{map[string]int{"b": 1, "a": 2}, `{"a"=2;"b"=1;}`},
		{map[string]int64{}, `{}`},
		{map[string]uint64{"a": 1}, `{"a"=1u;}`},
		{map[string]float64{"a": 1}, `{"a"=1.;}`},
		{map[string]bool{"a": true, "b": false}, `{"a"=%true;"b"=%false;}`},
		{map[string]string{"": "x"}, `{""="x";}`},
		{map[name]*inner{"b": nil, "a": {1, 2}}, `{"a"={"A"=1;"B"=2;};"b"=#;}`},
		{map[int8][]uint8{10: nil, -9: {}}, `{"-9"="";"10"=#;}`},
		{map[netip.Addr]packed{netip.IPv6Loopback(): {'x'}}, `{"::1"="x";}`},
		{map[string]any{"a": []any{nil, true, int64(1), uint64(1), 1.0, "s", []any{}}}, `{"a"=[#;%true;1;1u;1.;"s";[];];}`},
		{[]any{&yson.ValueWithAttrs{Attrs: map[string]any{"a": "b"}}}, `[<"a"="b";>#;]`},
		{tagged{}, `{"Plain"=0;"renamed"=0;"Struct"={"A"=0;"B"=0;};}`},
		{tagged{Number: 1, List: []int{0}, Pointer: new(0), Any: false},
			`{"Plain"=0;"renamed"=0;"number"=1.;"List"=[0;];"Pointer"=0;"Any"=%false;"Struct"={"A"=0;"B"=0;};}`},
		{outer{A: "x"}, `{"A"="x";}`},
		{outer{Shared: &Shared{C: 3}}, `{"C"=3;"A"="";}`},
		{[]*richPath{{true, "//a"}, {false, "//b"}}, `[<"append"=%true;>"//a";<>"//b";]`},
		{moment, `"2023-11-14T22:13:20.123456Z"`},
		{[]*time.Time{nil, &moment}, `[#;"2023-11-14T22:13:20.123456Z";]`},
		{[]yson.Time{{}, yson.Time(moment.Truncate(time.Second))}, `["#";"2023-11-14T22:13:20.000000Z";]`},
		{time.Second, `1000000000`},
		{yson.Duration(-time.Second), `-1000`},
		{[]*pair{{1, 2}, nil}, `[[1;2;];#;]`},
		{verbatim{[]byte(`<"a"=1;>#`)}, `<"a"=1;>#`},
		{struct{ N big.Int }{*big.NewInt(12)}, `{"N"="12";}`},
	} {
		equal(t, string(marshal(t, c.value, yson.FormatText)), c.text)
		for _, f := range formats {
			data, dst := marshal(t, c.value, f), reflect.New(reflect.TypeOf(c.value))
			succeed(t, yson.Unmarshal(data, dst.Interface()))
			clear(data) // nothing may point into the input
			equal(t, dst.Elem().Interface(), c.value)
		}
	}
}

func decodeOver[T any](t *testing.T, start T, text string, want T) {
	t.Helper()
	succeed(t, yson.Unmarshal([]byte(text), &start))
	equal(t, start, want)
}

func TestUnmarshalIsLenientAsTheOfficialPackage(t *testing.T) {
	decodeOver(t, inner{1, 2}, `<x=1>{a=9;Z={q=[1]};A=3;A=<y=2>4u}`, inner{4, 2})
	decodeOver(t, inner{}, `{"B"=2;"A"=1;"BB"=3}`, inner{1, 2})
	decodeOver(t, inner{1, 2}, `#`, inner{1, 2})
	decodeOver(t, []int{1}, `#`, []int{1})
	decodeOver(t, "x", `#`, "")
	decodeOver(t, new(1), `<a=1>#`, nil)
	decodeOver(t, [2]int{1, 2}, `[7]`, [2]int{7, 2})
	decodeOver(t, [1]int{}, `[7;8]`, [1]int{7})
	decodeOver(t, nil, `[1;2u;3.5]`, []float64{1, 2, 3.5})
	decodeOver(t, map[string]int{"a": 1}, `{b=1;b=2}`, map[string]int{"b": 2})
	decodeOver(t, nil, `[ <a=1> [ 2 ] ; x ]`, []yson.RawValue{[]byte("<a=1> [ 2 ]"), []byte("x")})

	var tree struct{ N *yson.Node }
	succeed(t, yson.Unmarshal([]byte(`{N=<a=1>{b=1;b=2}}`), &tree))
	equal(t, tree.N.String(), `<"a"=1;>{"b"=2;}`)
}

func TestUnmarshalNeverWritesIntoOldValues(t *testing.T) {
	type state struct {
		List    []inner
		Pointer *inner
	}
	old := state{[]inner{{1, 2}}, &inner{3, 4}}
	decodeOver(t, old, `{List=[{A=9}];Pointer={A=9}}`, state{[]inner{{9, 0}}, &inner{9, 0}})
	equal(t, old, state{[]inner{{1, 2}}, &inner{3, 4}})
}

func TestUnmarshalErrors(t *testing.T) {
	type endless *endless
	for _, c := range []struct {
		dst        any
		text, says string
	}{
		{new(int8), `128`, "from -128 to 127"},
		{new(uint64), `-1`, "from 0 to"},
		{new(int64), `9223372036854775808u`, "the range of int64"},
		{new(yson.Duration), `9223372036855`, "the range of yson.Duration"},
		{new(float32), `1e39`, "the range of float32"},
		{new(int), `1.0`, "expected an integer, found a double"},
		{new(int), `#`, "found #"},
		{new(bool), `true`, "expected a boolean, found a string"},
		{new([]visits), `[{};{urls=[a;1]}]`, "1/urls/1: expected a string, found an int64"},
		{new(map[string]richPath), `{"a\n"=<append=1>x}`, `a\n/@append: expected a boolean`},
		{new(map[uint8]int), `{"300"=1}`, "300: "},
		{new(map[string]int), `{a=x}`, "a: expected an integer"},
		{new([]packed), `[xy]`, "0: not one byte"},
		{new(time.Time), `1`, "expected a"},
		{new(fmt.Stringer), `1`, "the interface fmt.Stringer"},
		{new(endless), `1`, "points to itself"},
		{new(counter), `{count=1}x`, "expected the end of the input"},
		{new(category), strings.Repeat("{children=[", 1000), "limit of 255"},
		{counter{}, `{}`, "takes a pointer"},
		{nil, `{}`, "takes a pointer"},
	} {
		failWith(t, yson.Unmarshal([]byte(c.text), c.dst), c.says)
	}
}

type streamLoop struct{}

func (s streamLoop) MarshalYSON(w *yson.Writer) error {
	w.Any(s)
	return nil
}

func TestCyclesAreErrors(t *testing.T) {
	type fork struct{ Left, Right *fork }
	type table map[string]table
	var self any
	self = &self
	forks, list, untyped, typed, tree := &fork{}, make([]any, 2), map[string]any{}, table{}, &yson.Node{}
	forks.Left, forks.Right, list[0], list[1] = forks, forks, list, list
	untyped["a"], untyped["b"], typed["a"], typed["b"] = untyped, untyped, typed, typed
	tree.Set("Left", tree)
	tree.Set("Right", tree)
	for _, v := range []any{self, forks, list, untyped, typed, tree, streamLoop{}} {
		_, err := yson.Marshal(v)
		if failWith(t, err, "cyclic"); err != nil && len(err.Error()) > 200 {
			t.Errorf("the error for %T takes %d bytes", v, len(err.Error()))
		}
	}
	_, err := tree.Decode(new(fork))
	failWith(t, err, "cyclic")
}

func TestWhatIsWrittenCanBeReadAtTheDepthLimit(t *testing.T) {
	var v any = yson.RawValue("[]")
	for range yson.MaxDepth - 1 {
		v = []any{v}
	}
	succeed(t, yson.Valid(marshal(t, v, yson.FormatBinary)))
	_, err := yson.Marshal([]any{v})
	failWith(t, err, "255 levels")
}

func TestMarshalErrors(t *testing.T) {
	for says, v := range map[string]any{
		"0/C: the type chan int has no YSON form": []struct{ C chan int }{{}},
		"float64 cannot be a map key":             map[float64]int{1: 1},
		"marshal yson_test.verbatim":              verbatim{[]byte("1;2")},
		"expected a value":                        yson.RawValue{},
		"both have attributes":                    yson.ValueWithAttrs{Value: richPath{}},
	} {
		_, err := yson.Marshal(v)
		failWith(t, err, says)
	}
	_, err := yson.CodecFor(reflect.TypeFor[map[string][]struct{ F func() }]())
	failWith(t, err, "field F: the type func() has no YSON form")
}

func TestEqualValuesGiveEqualBytes(t *testing.T) {
	for _, size := range []int{20, 300} {
		counts, structs := map[string]int{}, map[string]inner{}
		want := &yson.Node{}
		for i := range size {
			key := fmt.Sprintf("%s%04d", strings.Repeat("k", 2+i/10), i)
			counts[key], structs[key] = i, inner{}
			want.Set(key, &yson.Node{Kind: yson.KindInt, Int: int64(i)})
		}
		first := marshal(t, structs, yson.FormatBinary)
		for range 2000 / size {
			equal(t, bytes.Equal(marshal(t, counts, yson.FormatBinary), marshal(t, want, yson.FormatBinary)), true)
			equal(t, bytes.Equal(marshal(t, structs, yson.FormatBinary), first), true)
		}
	}
}

func TestNilAndEmptySurviveRereading(t *testing.T) {
	type state struct {
		Bytes, List, Map any
		Any              any     `yson:",omitempty"`
		Pointer          *[]byte `yson:",omitempty"`
		Counts           map[string]int
		Words            []string
	}
	for _, v := range []state{
		{},
		{[]byte(nil), []int(nil), map[string]int(nil), (*int)(nil), new([]byte), nil, nil},
		{[]byte{}, []int{}, map[string]int{}, []string{}, &[]byte{}, map[string]int{}, []string{}},
	} {
		var read state
		stored := marshal(t, v, yson.FormatBinary)
		succeed(t, yson.Unmarshal(stored, &read))
		equal(t, string(marshal(t, read, yson.FormatBinary)), string(stored))
	}
}

func TestKeysAreSortedByTheirBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	parts := []string{"", "\x00", "a", "b", "\xff", "https://example.com/"}
	for range 200 {
		m, prefix := map[string]bool{}, parts[random.IntN(len(parts))]
		for range random.IntN(60) {
			key := prefix
			for range random.IntN(6) {
				key += parts[random.IntN(len(parts))]
			}
			m[key] = true
		}
		var got []string
		for _, pair := range parse(t, string(marshal(t, m, yson.FormatText))).Pairs {
			got = append(got, pair.Key)
		}
		equal(t, got, slices.Sorted(maps.Keys(m)))
	}
}

func TestEveryByteIsEscapedAtEveryPlace(t *testing.T) {
	for size := 1; size < 18; size++ {
		for place := range size {
			for c := range 256 {
				s := bytes.Repeat([]byte("x"), size)
				s[place] = byte(c)
				text := marshal(t, s, yson.FormatText)
				plain := c >= ' ' && c <= '~' && c != '"' && c != '\\'
				if plain != (len(text) == size+2) || parse(t, string(text)).Text != string(s) {
					t.Fatalf("%q was written as %s", s, text)
				}
			}
		}
	}
}

func TestCodecWritesBinary(t *testing.T) {
	codec := must(yson.CodecFor(reflect.TypeFor[any]()))
	for _, v := range []any{[]int64{1, 2}, yson.RawValue("[1; 2]"), pair{1, 2}} {
		equal(t, string(must(codec.Append([]byte("head"), raw.To(&v)))), "head[\x02\x02;\x02\x04;]")
	}
	var bad any = []any{1, func() {}}
	out, err := codec.Append([]byte("head"), raw.To(&bad))
	failWith(t, err, "1: the type func()")
	equal(t, string(out), "head")
}

func TestFields(t *testing.T) {
	type loop struct {
		*loop
		outer
		Named inner `yson:"named,optional"`
	}
	var names []string
	fields := gotypes.YSON.Fields(reflect.TypeFor[loop]())
	for _, f := range fields {
		names = append(names, fmt.Sprint(f.Name, f.Index, f.Indirect, f.Has("optional")))
	}
	equal(t, names, []string{"C[1 1 1] true false", "A[1 2] false false", "named[2] false true"})

	var v loop
	equal(t, fields[0].Locate(raw.To(&v), false).IsNil(), true)
	*raw.As[int](fields[0].Locate(raw.To(&v), true)) = 7
	equal(t, v.C, 7)
	equal(t, v.loop, nil)
}

func allocations[T any](t *testing.T, v T) {
	t.Helper()
	encode, decode := codecSteps(t, v)
	for name, c := range map[string]struct {
		step   func() error
		budget float64
	}{"Append": {encode, 0}, "Decode": {decode, 20}} {
		got := testing.AllocsPerRun(5, func() {
			for range 100 {
				succeed(t, c.step())
			}
		})
		if got > c.budget {
			t.Errorf("100 calls of %s on %T allocate %v times, want at most %v", name, v, got, c.budget)
		}
	}
}

func TestCodecAllocationBudgets(t *testing.T) {
	allocations(t, counter{5})
	allocations(t, visits{5, someURLs})
	allocations(t, someURLs)
	allocations(t, struct {
		Name    *string
		Count   *int32
		Bytes   []byte
		Numbers []float64
	}{new("name"), new(int32(1)), []byte("bytes"), []float64{1, 2, 3}})
}

func TestValidDoesNotAllocate(t *testing.T) {
	for _, f := range formats {
		data := marshal(t, randomOrders(10), f)
		equal(t, testing.AllocsPerRun(10, func() { succeed(t, yson.Valid(data)) }), 0)
	}
}

// parity is a map key that gives many values one text.
type parity int

func (p parity) MarshalText() ([]byte, error) { return []byte([]string{"even", "odd"}[p%2]), nil }

func TestTwoKeysWithOneTextAreRefused(t *testing.T) {
	equal(t, string(marshal(t, map[parity]int{1: 1, 2: 2}, yson.FormatText)), `{"even"=2;"odd"=1;}`)
	_, err := yson.Marshal(map[parity]int{1: 1, 2: 2, 3: 3})
	failWith(t, err, `written the same, as "odd"`)
}
