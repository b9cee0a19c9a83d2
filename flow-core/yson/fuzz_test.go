package yson_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

func addSeeds(f *testing.F) {
	for _, seed := range []string{
		`<a=1;b=<c=2u>#>{x=[1.5;%true;%-inf;"q\n\x41\u00e9\ud83d\ude00\101"];y=-7;z={}}`,
		"{\x01\x02a=\x02\x02;\x01\x02b=[\x06\x01;\x05;\x03\x00\x00\x00\x00\x00\x00\xf8\x3f];}",
		`{a=1};{a=2}; # note`,
		`{I=1;F=2.5;S=[a];B="";P=<a=1>#;M={"1"={S=[]}};L=[{I=2}];T="2024-01-31T00:00:00Z";D=5;R=<append=%true>x;N=[1];W=[1;2]}`,
		`{D="1.5h";Z="2Gi";T="20240131 12:00+03"}`,
	} {
		f.Add([]byte(seed))
		if binary, err := yson.MarshalFormat(yson.RawValue(seed), yson.FormatBinary); err == nil {
			f.Add(binary)
		}
	}
}

// FuzzParse checks that a tree survives every format.
func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := yson.Parse(data)
		if err != nil {
			return
		}
		succeed(t, yson.Valid(data))
		for _, format := range formats {
			for _, out := range [][]byte{marshal(t, n, format), must(yson.MarshalFormat(yson.RawValue(data), format))} {
				if !parse(t, string(out)).Equal(n) {
					t.Fatalf("%q came back as %q", data, out)
				}
			}
		}
	})
}

// FuzzFragmentReader checks that it does not matter how a stream is cut into reads.
func FuzzFragmentReader(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		data = data[:min(len(data), 1000)]
		whole, wholeErr := readFragment(bytes.NewReader(data))
		cut, cutErr := readByteByByte(data)
		if (wholeErr == nil) != (cutErr == nil) || !whole.Equal(cut) {
			t.Fatalf("%q gave %v, %v at once and %v, %v byte by byte", data, whole, wholeErr, cut, cutErr)
		}
	})
}

type everything struct {
	I int16
	F float32
	S []string
	W []int64
	B []byte
	P *any
	M map[int]everything
	C map[string]uint64
	L []*everything
	A [2]flag
	T time.Time
	D yson.Duration
	Z yson.Size
	R *richPath
	N *yson.Node
}

// FuzzUnmarshal checks that state which was only read is written back unchanged.
func FuzzUnmarshal(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second everything
		err := yson.Unmarshal(data, &first)
		if _, isSyntax := errors.AsType[*yson.SyntaxError](err); isSyntax && yson.Valid(data) == nil {
			t.Fatalf("%q is valid, yet: %v", data, err)
		} else if err != nil {
			return
		}
		succeed(t, yson.Valid(data))
		stored, err := yson.MarshalFormat(&first, yson.FormatBinary)
		if err != nil { // absent fields add depth, and time.Time reads more than it writes
			return
		}
		succeed(t, yson.Unmarshal(stored, &second))
		equal(t, string(marshal(t, &second, yson.FormatBinary)), string(stored))
	})
}

// FuzzDecode checks that no config can change the defaults.
func FuzzDecode(f *testing.F) {
	addSeeds(f)
	f.Add([]byte(`{C=3;limits={old=2};words=[x];retry={A=7};big="9"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := yson.Parse(data)
		if err != nil {
			return
		}
		defaults := defaultSettings()
		_, _ = n.Decode(&struct {
			everything
			settings
		}{settings: defaults})
		equal(t, defaults, defaultSettings())
	})
}
