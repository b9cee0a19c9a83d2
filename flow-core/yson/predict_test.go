package yson_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

func TestStringListsOfEveryShapeReadBackAndNoPrefixDoes(t *testing.T) {
	codec, err := yson.CodecFor(reflect.TypeFor[[]string]())
	if err != nil {
		t.Fatal(err)
	}
	var arena raw.Arena
	for _, count := range []int{0, 1, 8, 9, 30} {
		for _, length := range []int{0, 1, 63, 64, 8191, 8192} {
			var want []string
			for i := range count {
				want = append(want, strings.Repeat(string(rune('A'+i)), length))
			}
			encoded, _ := codec.Append(nil, raw.To(&want))
			for _, data := range [][]byte{encoded, raw.View(arena.String(encoded))} {
				var got []string
				err := codec.Decode(data, raw.To(&got), &arena)
				if err != nil || !slices.Equal(got, want) {
					t.Fatalf("%d strings of %d bytes: %v", count, length, err)
				}
				for end := max(0, len(data)-70); end < len(data); end++ {
					if codec.Decode(data[:end], raw.To(&got), &arena) == nil {
						t.Fatalf("%d of %d bytes were taken for a list", end, len(data))
					}
				}
			}
		}
	}
}
