package rowkey_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

func TestSortOrdersByTypeAndValueColumnByColumn(t *testing.T) {
	ascending := []table.Value{{Type: table.ValueNull}}
	for _, n := range []int64{math.MinInt64, -1, 0, 256} {
		ascending = append(ascending, table.Value{Type: table.ValueInt64, Bits: uint64(n)})
	}
	ascending = append(ascending, table.Value{Type: table.ValueUint64, Bits: 1}, table.Value{Type: table.ValueUint64, Bits: math.MaxUint64})
	for _, f := range []float64{math.NaN(), math.Inf(-1), -2, -1, 0, 0.5, math.Inf(1)} {
		ascending = append(ascending, table.Value{Type: table.ValueDouble, Bits: math.Float64bits(f)})
	}
	long := strings.Repeat("b", 20)
	for _, text := range []string{"", "\x00", "\x00\x00", "\x01", "a", "a\x00", "ab", long, long + "a", "\xff"} {
		ascending = append(ascending, table.Value{Type: table.ValueString, Bytes: []byte(text)})
	}
	var want []string
	for _, first := range ascending {
		for _, second := range ascending {
			want = append(want, string(table.AppendRow(nil, []table.Value{second, first})))
		}
	}
	got := slices.Clone(want)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
	got = rowkey.Sorted(got, []int{1, 0})
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("key %d is %s, want %s", i, table.FormatRow([]byte(got[i])), table.FormatRow([]byte(want[i])))
		}
	}
}
