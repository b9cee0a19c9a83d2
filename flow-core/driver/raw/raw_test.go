package raw_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

func Example() {
	type Total struct {
		Word  string
		Count int64
	}
	count, _ := reflect.TypeFor[Total]().FieldByName("Count")

	var total Total
	*raw.As[int64](raw.To(&total).Add(count.Offset)) = 3
	fmt.Println(total.Count)
	// Output: 3
}

func TestPointersMeetReflection(t *testing.T) {
	p := raw.New(reflect.TypeFor[string]())
	p.Value(reflect.TypeFor[string]()).SetString("set")
	if got := raw.View(*raw.As[string](p)); string(got) != "set" {
		t.Errorf("got %q", got)
	}
	if got := *raw.As[int32](raw.Of(reflect.ValueOf([]int32{1, 2})).Add(4)); got != 2 {
		t.Errorf("the second element is %d", got)
	}
	if p.IsNil() || !raw.To[int](nil).IsNil() {
		t.Error("IsNil is wrong")
	}
}

func TestArenaValuesStayIntact(t *testing.T) {
	var (
		arena  raw.Arena
		checks []func() bool
	)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		want := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(11)))
		wantWords := slices.Repeat([]uint64{uint64(i)}, random.IntN(40))
		wantList := slices.Repeat([]string{string(want)}, random.IntN(30))

		input := bytes.Clone(want)
		s, b, pointer := arena.String(input), arena.Bytes(input), arena.NewString(input)
		words, list, word := arena.Words(wantWords), arena.Strings(wantList), raw.As[uint64](arena.Word())
		if b == nil || *word != 0 || cap(b) != len(b) || cap(words) != len(words) || cap(list) != len(list) {
			t.Fatalf("value %d is nil, dirty or has spare capacity", i)
		}
		*word = uint64(i)
		clear(input)
		checks = append(checks, func() bool {
			return s == string(want) && bytes.Equal(b, want) && *pointer == s &&
				slices.Equal(words, wantWords) && slices.Equal(list, wantList) && *word == uint64(i)
		})
	}
	runtime.GC()
	for i, intact := range checks {
		if !intact() {
			t.Fatalf("value %d changed", i)
		}
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAKeptListPinsLittle(t *testing.T) {
	const lists, budget = 50, 10 << 10
	var (
		arena raw.Arena
		kept  [][]string
	)
	text := make([]byte, 4000)
	before := liveHeap()
	for i := range lists * 100 {
		for range 3 { // the other columns of a wide row
			arena.String(text[:400])
		}
		arena.NewString(text)
		arena.Strings([]string{arena.String(text)})
		if list := arena.Strings([]string{arena.String(text[:10])}); i%100 == 0 {
			kept = append(kept, list)
		}
	}
	if pinned := (liveHeap() - before) / lists; pinned > budget {
		t.Errorf("a kept list pins %d bytes, want at most %d", pinned, budget)
	}
	runtime.KeepAlive(kept)
}
