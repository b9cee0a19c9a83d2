package yson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

type counter struct {
	Count int64 `json:"count" yson:"count"`
}

type visits struct {
	Clicks int64    `json:"clicks" yson:"clicks"`
	URLs   []string `json:"urls"   yson:"urls"`
}

type order struct {
	ID       int64    `json:"id"             yson:"id"`
	Customer string   `json:"customer"       yson:"customer"`
	Paid     bool     `json:"paid"           yson:"paid"`
	Total    float64  `json:"total"          yson:"total"`
	Tags     []string `json:"tags"           yson:"tags"`
	Note     *string  `json:"note,omitempty" yson:"note,omitempty"`
}

type category struct {
	Name     string     `json:"name"     yson:"name"`
	Weight   int32      `json:"weight"   yson:"weight"`
	Children []category `json:"children" yson:"children"`
}

func randomWord(random *rand.Rand) string {
	word := make([]byte, 4+random.IntN(12))
	for i := range word {
		word[i] = byte('a' + random.IntN(26))
	}
	return string(word)
}

func randomOrder(random *rand.Rand) order {
	o := order{
		ID: random.Int64N(1e9), Customer: randomWord(random) + " " + randomWord(random), Paid: random.IntN(2) == 0,
		Total: float64(random.IntN(1e6)) / 100, Tags: []string{randomWord(random), randomWord(random)},
	}
	if random.IntN(2) == 0 {
		o.Note = new(randomWord(random))
	}
	return o
}

func randomOrders(count int) []order {
	random := rand.New(rand.NewPCG(1, 2))
	orders := make([]order, count)
	for i := range orders {
		orders[i] = randomOrder(random)
	}
	return orders
}

func randomCategory(random *rand.Rand, depth int) category {
	c := category{Name: randomWord(random), Weight: random.Int32N(1000), Children: []category{}}
	for range min(depth, 1) * 3 {
		c.Children = append(c.Children, randomCategory(random, depth-1))
	}
	return c
}

func randomMap[V any](random *rand.Rand, size int, value func(*rand.Rand) V) *map[string]V {
	m := map[string]V{}
	for range size {
		m[randomWord(random)] = value(random)
	}
	return &m
}

// eachDocument runs a benchmark on a pointer to each shape of value.
func eachDocument(b *testing.B, run func(b *testing.B, v any)) {
	random := rand.New(rand.NewPCG(3, 4))
	count := func(r *rand.Rand) int64 { return r.Int64N(1e6) }
	var untyped any
	if err := yson.Unmarshal(marshal(b, randomOrders(100), yson.FormatBinary), &untyped); err != nil {
		b.Fatal(err)
	}
	for _, doc := range []struct {
		name  string
		value any
	}{
		{"small", new(randomOrder(random))},
		{"large", new(randomOrders(1000))},
		{"nested", new(randomCategory(random, 5))},
		{"map20", randomMap(random, 20, count)},
		{"map2000", randomMap(random, 2000, count)},
		{"structmap", randomMap(random, 100, randomOrder)},
		{"untyped", &untyped},
	} {
		b.Run(doc.name, func(b *testing.B) { run(b, doc.value) })
	}
}

var libraries = []struct {
	name      string
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}{
	{"json", json.Marshal, json.Unmarshal},
	{"text", yson.Marshal, yson.Unmarshal},
	{"binary", func(v any) ([]byte, error) { return yson.MarshalFormat(v, yson.FormatBinary) }, yson.Unmarshal},
}

func measure(b *testing.B, name string, step func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := step(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkMarshal(b *testing.B) {
	eachDocument(b, func(b *testing.B, v any) {
		for _, library := range libraries {
			measure(b, library.name, func() error {
				_, err := library.marshal(v)
				return err
			})
		}
	})
}

func BenchmarkUnmarshal(b *testing.B) {
	eachDocument(b, func(b *testing.B, v any) {
		for _, library := range libraries {
			data, err := library.marshal(v)
			if err != nil {
				b.Fatal(err)
			}
			dst := reflect.New(reflect.TypeOf(v).Elem())
			measure(b, library.name, func() error {
				dst.Elem().SetZero()
				return library.unmarshal(data, dst.Interface())
			})
		}
	})
}

// codecSteps returns functions that encode and decode v as the batch path does.
func codecSteps[T any](tb testing.TB, v T) (encode, decode func() error) {
	codec, err := yson.CodecFor(reflect.TypeFor[T]())
	if err != nil {
		tb.Fatal(err)
	}
	var (
		arena  raw.Arena
		buffer []byte
		dst    T
	)
	data := marshal(tb, v, yson.FormatBinary)
	return func() (err error) {
		buffer, err = codec.Append(buffer[:0], raw.To(&v))
		return err
	}, func() error { return codec.Decode(data, raw.To(&dst), &arena) }
}

func benchmarkCodec[T any](b *testing.B, name string, v T) {
	encode, decode := codecSteps(b, v)
	measure(b, name+"/append", encode)
	measure(b, name+"/decode", decode)
}

var someURLs = []string{"https://example.com/", "https://example.com/cart", "https://example.com/item/17", "https://example.org/a"}

func BenchmarkCodec(b *testing.B) {
	benchmarkCodec(b, "int", int64(1234))
	benchmarkCodec(b, "counter", counter{1234})
	benchmarkCodec(b, "visits", visits{1234, someURLs})
	benchmarkCodec(b, "strings", someURLs)
	benchmarkCodec(b, "numbers", []int64{1, 20, 300, 4000, 50_000})
	benchmarkCodec(b, "map50000", *randomMap(rand.New(rand.NewPCG(7, 8)), 50_000, (*rand.Rand).Int64))
}

func BenchmarkParse(b *testing.B) {
	for _, keys := range []int{1000, 10_000, 100_000} {
		data := marshal(b, randomMap(rand.New(rand.NewPCG(5, 6)), keys, randomWord), yson.FormatText)
		measure(b, fmt.Sprint("keys=", keys), func() error {
			_, err := yson.Parse(data)
			return err
		})
	}
}

func BenchmarkFragmentReader(b *testing.B) {
	for _, rows := range []int{1000, 10_000} {
		list := marshal(b, randomOrders(rows), yson.FormatText)
		measure(b, fmt.Sprint("rows=", rows), func() error {
			items := yson.NewFragmentReader(bytes.NewReader(list[1 : len(list)-1]))
			for {
				if _, err := items.Next(); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	}
}
