package rowcodec_test

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// shape is a row with the Go type that it is read as.
type shape struct {
	name   string
	schema *table.Schema
	goType reflect.Type
	row    []byte
	// reading is the most allocations that one row may cost on average; writing costs none unless it says so.
	reading, writing float64
}

func shapes() []shape {
	large := someEvent
	large.URL = strings.Repeat("p", 32<<10)
	var anyMap map[string]any
	all := []shape{
		{"event", eventSchema, reflect.TypeOf(someEvent), must(encode(eventSchema, someEvent)), 0, 0},
		{"event-32KB", eventSchema, reflect.TypeOf(large), must(encode(eventSchema, large)), 1, 0},
		{"event-as-map", eventSchema, reflect.TypeOf(anyMap), must(encode(eventSchema, someEvent)), 16, 0},
	}
	for _, width := range []int{2, 20, 200} {
		s, data := wideSchema(width)
		all = append(all, shape{fmt.Sprint("columns-", width), s, wideStruct(width, 1), data, 0, 0})
	}
	s, data := wideSchema(200)
	all = append(all, shape{"columns-4-of-200", s, wideStruct(200, 50), data, 0, 0})

	counts := map[string]int{}
	for i := range 20 {
		counts[fmt.Sprint("key", i)] = i * 1000
	}
	for _, c := range []struct {
		name, typ        string
		value            any
		reading, writing float64
	}{
		{"timestamp", optional("timestamp"), instant, 0, 0},
		{"interval", optional("interval"), time.Minute, 0, 0},
		{"tz-timestamp", "tz_timestamp", instant.UTC(), 0, 0},
		{"decimal", decimal("18", "2"), "1234567.89", 0, 0},
		{"decimal-rat", decimal("18", "2"), big.NewRat(123456789, 100), 4, 0},
		{"decimal-wide", decimal("35", "10"), "1234567890123456789.0123456789", 8, 8},
		{"uuid", "uuid", uuidText, 0, 0},
		{"json", "json", `{"name":"flow","tags":["a","b"],"size":12345}`, 0, 0},
		{"marshaler", "string", shouted("a few words"), 2, 2},
		{"struct", pointType, point{1_000_000, new("a few words")}, 0, 0},
		{"variant", choiceType, choice{Word: new("a few words")}, 0, 0},
		{"ints-10", list("int64"), slices.Repeat([]int64{1_000_000}, 10), 0, 0},
		{"ints-1000", list("int64"), slices.Repeat([]int64{1_000_000}, 1000), 1, 0},
		{"ints-10000", list("int64"), slices.Repeat([]int64{1_000_000}, 10_000), 1, 0},
		{"strings-10", list("utf8"), slices.Repeat([]string{"a few words"}, 10), 0, 0},
		{"structs-100", list(pointType), slices.Repeat([]point{{1_000_000, new("a few words")}}, 100), 12, 0},
		{"structs-100-in-any", optional("yson"), slices.Repeat([]point{{1_000_000, new("a few words")}}, 100), 16, 0},
		{"dict-20", dict("string", "int64"), counts, 7, 0},
	} {
		s := column(c.typ)
		all = append(all, shape{c.name, s, asField(reflect.TypeOf(c.value)), must(encodeField(s, c.value)), c.reading, c.writing})
	}
	return all
}

// loops returns functions that read and write one row, as a job does for each message.
func (s shape) loops(tb testing.TB) (read, write func()) {
	d, e := must(rowcodec.NewDecoder(s.schema, s.goType)), must(rowcodec.NewEncoder(s.schema, s.goType))
	slot, arena := raw.New(s.goType), new(raw.Arena)
	value, buffer := slot.Value(s.goType), make([]byte, 0, 2*len(s.row)+64)
	read = func() {
		value.SetZero()
		if err := d.Decode(s.row, slot, arena); err != nil {
			tb.Fatal(err)
		}
	}
	read()
	return read, func() {
		if _, err := e.Append(buffer, slot); err != nil {
			tb.Fatal(err)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			read, _ := s.loops(b)
			measure(b, len(s.row), read)
		})
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			_, write := s.loops(b)
			measure(b, len(s.row), write)
		})
	}
}

func BenchmarkProjection(b *testing.B) {
	for _, width := range []int{2, 20, 200} {
		s, data := wideSchema(width)
		p, buffer := must(logical.NewProjection(s, s)), make([]byte, 0, len(data))
		b.Run(fmt.Sprint("columns-", width), func(b *testing.B) {
			measure(b, len(data), func() { must(p.Append(buffer, data)) })
		})
	}
}

func BenchmarkDecodeColumn(b *testing.B) {
	data, user := must(encode(eventSchema, someEvent)), ""
	converter := converterOf(eventSchema)
	measure(b, len(data), func() { must(0, converter.DecodeColumn(data, "user", &user)) })
}

func BenchmarkNodes(b *testing.B) {
	for _, width := range []int{20, 200} {
		s, data := wideSchema(width)
		n, buffer := must(rownode.ToNode(s, data)), make([]byte, 0, len(data))
		var values []*yson.Node
		for _, pair := range n.Pairs {
			values = append(values, pair.Value)
		}
		b.Run(fmt.Sprint("to-", width), func(b *testing.B) { measure(b, len(data), func() { must(rownode.ToNode(s, data)) }) })
		b.Run(fmt.Sprint("from-", width), func(b *testing.B) {
			measure(b, len(data), func() { must(rownode.FromValues(buffer, s, values)) })
		})
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, width := range []int{20, 200, 2000} {
		s, _ := wideSchema(width)
		data, g := must(s.MarshalYSON()), wideStruct(width, 1)
		b.Run(fmt.Sprint("columns-", width), func(b *testing.B) {
			measure(b, len(data), func() { must(rowcodec.NewDecoder(must(table.ParseSchema(data)), g)) })
		})
	}
}

func BenchmarkWideStructFromNode(b *testing.B) {
	for _, width := range []int{200, 2000} {
		members, pairs := make([]string, width), ""
		for i := range members {
			members[i] = fmt.Sprint("m", i, " int64")
			pairs += fmt.Sprint("m", i, "=1;")
		}
		s, n := column(composite("struct", members...)), node("{c={"+pairs+"}}")
		b.Run(fmt.Sprint("members-", width), func(b *testing.B) {
			measure(b, len(pairs), func() { must(fromNode(s, n)) })
		})
	}
}

func measure(b *testing.B, size int, step func()) {
	b.ReportAllocs()
	b.SetBytes(int64(size))
	start := cpuTime()
	for b.Loop() {
		step()
	}
	b.ReportMetric(float64(cpuTime()-start)/float64(b.N), "cpu-ns/op")
}

// cpuTime counts the collector's work too, and is steadier than the clock on a busy machine.
func cpuTime() int64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
