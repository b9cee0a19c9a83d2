package yson_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/flowgo/flowgo/flow-core/yson"
)

func TestSyntaxErrorsSayWhereAndWhy(t *testing.T) {
	for _, c := range []struct{ text, at, says string }{
		{"{name=xxx;pool_tree=default", "1:28", "expected ';' or '}', found the end of the input"},
		{"{\r\n  a=1,\r\n  b=2}", "2:6", "no commas"},
		{"{\n  // note\n  a=1}", "2:3", "no comments"},
		{"{\n  //note\n  a=1}", "2:3", "no comments"},
		{"{a=1; /* note */}", "1:7", "no comments"},
		{"# note\n{a=1}", "1:1", "no comments"},
		{"{a=1 # note\n}", "1:6", "no comments"},
		{"[\n# note\n1]", "2:1", "no comments"},
		{"{period=10s}", "1:11", "double quotes"},
		{"{path=//tmp/x}", "1:7", "double quotes"},
		{"{host=a:80}", "1:8", "double quotes"},
		{"{id=1-2-3-4}", "1:5", "double quotes"},
		{"{a='b'}", "1:4", "double quotes"},
		{`{"a":1}`, "1:5", "expected '='"},
		{`{"é世"=1 b=2}`, "1:9", "expected ';' or '}', found 'b'"},
		{"{a=\"b;\nc=1}", "1:4", "to close the string"},
		{"{a=\"b;\nc=\"//d\"}", "2:4", "closing quote missing"},
		{"{a=\"b\"\nc=1}", "2:1", "is a ';' missing"},
		{`{a="<c="d">//e"}`, "1:9", "a quote inside a string"},
		{"a=1;b=2", "1:2", "put braces around"},
		{"{a=%True}", "1:4", "%true"},
		{"{a=1;\na=2}", "2:1", `duplicate key "a", first given on line 1`},
		{"[9223372036854775808]", "1:2", "fits in an int64"},
		{"\xef\xbb\xbf{}", "1:1", "byte-order mark"},
		{"[\x01\xfe\xff\xff\xff\x0f]", "1:2", "the rest of a binary string"},
		{strings.Repeat("[", 1e6), "1:256", "limit of 255 levels"},
		{strings.Repeat("<a=", 1e6), "1:766", "limit of 255 levels"},
	} {
		_, err := yson.Parse([]byte(c.text))
		syntax, ok := errors.AsType[*yson.SyntaxError](err)
		if !ok || syntax.Pos.String() != c.at || !strings.Contains(syntax.Message, c.says) {
			t.Errorf("%.40q gave %v, want %s and %q", c.text, err, c.at, c.says)
		}
	}
}

func TestErrorsKeepValuesSecret(t *testing.T) {
	for _, text := range []string{
		`{token=7777/7777}`, `{token=7777x7777}`, `{token="7777`, `{token=%7777}`, `{token=77777777777777777777777}`,
		`{token=7777-7777}`, `{token=a 7777}`, `{token="7777"}`, `{token=7777}`, `{wait="7777x"}`, `{at="7777"}`, `{size="7777x"}`,
	} {
		var config struct {
			Token int8          `yson:"token"`
			Wait  yson.Duration `yson:"wait"`
			At    yson.Time     `yson:"at"`
			Size  yson.Size     `yson:"size"`
		}
		n, err := yson.Parse([]byte(text))
		if err == nil {
			_, err = n.Decode(&config)
		}
		for _, err := range []error{err, yson.Unmarshal([]byte(text), &config)} {
			if err == nil || strings.Contains(err.Error(), "77") {
				t.Errorf("%s gave %v", text, err)
			}
		}
	}
}

func TestTextNumbersAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		want := float64(random.Int64()>>random.IntN(63)) / math.Pow10(random.IntN(24)) * float64(1-2*random.IntN(2))
		if random.IntN(10) == 0 {
			want = random.NormFloat64()
		}
		text := string(marshal(t, want, yson.FormatText))
		if got := parse(t, text).Double; math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%v was written as %s and read as %v", want, text, got)
		}
		if !strings.Contains(text, "e") {
			equal(t, strings.TrimSuffix(text, "."), strconv.FormatFloat(want, 'f', -1, 64))
		}
	}
}

func TestTreeKeepsOrderKindsAndPositions(t *testing.T) {
	const text = "<z=1>{\n  b = 1u;\n  a = <>[\"\\xFF\"; 2.];\n}"
	n := parse(t, text)
	equal(t, n.String(), `<"z"=1;>{"b"=1u;"a"=<>["\xFF";2.;];}`)
	equal(t, n.Attr("z").Int, 1)
	equal(t, n.Pairs[1].Pos, yson.Position{Line: 3, Column: 3, Offset: strings.Index(text, "a =")})
	equal(t, n.Get("a").Items[1].Pos, yson.Position{Line: 3, Column: 18, Offset: strings.Index(text, "2.")})
}

func TestTreeEditing(t *testing.T) {
	original := parse(t, "{a={b=[<x=1>1]};c=%nan}")
	n := original.Clone()
	equal(t, n.Equal(original), true)
	n.Get("a", "b").Items[0].Attr("x").Int = 2
	equal(t, n.Equal(original), false)
	n.Get("c").Set("d", &yson.Node{})
	n.Set("a", parse(t, "5"))
	n.Set("e", parse(t, "6"))
	n.Delete("e")
	equal(t, n.String(), `{"a"=5;"c"={"d"=#;};}`)
	equal(t, original.Equal(parse(t, "{c=%nan;a={b=[<x=1>1]}}")), true)
	equal(t, original.Get("a", "none", "deeper").Attr("x").Clone(), nil)
	equal(t, parse(t, "1").Equal(parse(t, "1u")), false)
}

func TestLargeMaps(t *testing.T) {
	const keys = 5000
	var forward, backward strings.Builder
	for i := range keys {
		fmt.Fprintf(&forward, "k%d=%[1]d;", i)
		fmt.Fprintf(&backward, "k%d=%[1]d;", keys-1-i)
	}
	equal(t, parse(t, "{"+forward.String()+"}").Equal(parse(t, "{"+backward.String()+"}")), true)
	_, err := yson.Parse([]byte("{" + forward.String() + "k3=0}"))
	failWith(t, err, `duplicate key "k3"`)
}

func TestFragmentReader(t *testing.T) {
	large := strings.Repeat("x", 300_000)
	list := must(readFragment(iotest.DataErrReader(strings.NewReader("12;\n\"" + large + "\";\n {a=1}"))))
	equal(t, list.String(), `[12;"`+large+`";{"a"=1;};]`)
	equal(t, list.Items[2].Pos, yson.Position{Line: 3, Column: 2, Offset: len(large) + 9})

	equal(t, must(readByteByByte([]byte("\xef\xbb\xbf{a=%true};\r\n1e3;\r\n"))).String(), `[{"a"=%true;};1000.;]`)

	_, err := readByteByByte([]byte("{a=1};\n{a=2}\n{a=3}"))
	failWith(t, err, "line 3, column 1: expected ';' or the end of the input")

	broken := errors.New("broken")
	_, err = readFragment(io.MultiReader(strings.NewReader("1;23"), iotest.ErrReader(broken)))
	equal(t, err, broken)
}

func TestFragmentReaderRefusesAnEndlessItem(t *testing.T) {
	items := yson.NewFragmentReader(strings.NewReader(`1;"` + strings.Repeat("x", 1<<20)))
	items.SetLimit(200_000)
	equal(t, must(items.Next()).Int, 1)
	_, err := items.Next()
	failWith(t, err, "column 3: an item is larger than the limit of 200000 bytes")
}

func TestWriterRefusesMisuse(t *testing.T) {
	for name, write := range map[string]func(*yson.Writer){
		"nothing":       func(*yson.Writer) {},
		"two nodes":     func(w *yson.Writer) { w.Bool(true); w.Uint64(1) },
		"no key":        func(w *yson.Writer) { w.BeginMap(); w.Float64(1); w.EndMap() },
		"wrong closer":  func(w *yson.Writer) { w.BeginList(); w.EndMap() },
		"left open":     func(w *yson.Writer) { w.BeginList(); w.Entity() },
		"only attrs":    func(w *yson.Writer) { w.BeginAttrs(); w.EndAttrs() },
		"raw injection": func(w *yson.Writer) { w.BeginList(); w.RawNode([]byte("1;2")); w.EndList() },
	} {
		var out bytes.Buffer
		w := yson.NewWriter(&out)
		if write(w); w.Finish() == nil || out.Len() > 0 {
			t.Errorf("%s: wrote %q with the error %v", name, out.String(), w.Err())
		}
	}
}
