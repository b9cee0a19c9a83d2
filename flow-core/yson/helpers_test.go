package yson_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/flowgo/flowgo/flow-core/yson"
)

var formats = []yson.Format{yson.FormatBinary, yson.FormatText, yson.FormatPretty}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func succeed(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func failWith(tb testing.TB, err error, part string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		tb.Errorf("got the error %v, want one with %q", err, part)
	}
}

func marshal(tb testing.TB, v any, f yson.Format) []byte {
	tb.Helper()
	data, err := yson.MarshalFormat(v, f)
	succeed(tb, err)
	return data
}

func parse(tb testing.TB, text string) *yson.Node {
	tb.Helper()
	n, err := yson.Parse([]byte(text))
	succeed(tb, err)
	return n
}

func readFragment(source io.Reader) (*yson.Node, error) {
	list := &yson.Node{Kind: yson.KindList}
	for items := yson.NewFragmentReader(source); ; {
		item, err := items.Next()
		if errors.Is(err, io.EOF) {
			return list, nil
		} else if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
}

func readByteByByte(data []byte) (*yson.Node, error) {
	return readFragment(iotest.OneByteReader(bytes.NewReader(data)))
}
