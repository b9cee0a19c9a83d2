package monitor

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// series is a decoded series, shaped as in the vectors' file.
type series struct {
	Type   string
	Labels [][2]string
	Points []point
}

type point struct {
	Value  json.Number
	Bounds []float64
	Counts []json.Number
}

func (s series) label(name string) string {
	for _, label := range s.Labels {
		if label[0] == name {
			return label[1]
		}
	}
	return ""
}

// decodeSpack reads the types that we write, and applies the rules under which the worker's scrape fails.
func decodeSpack(t testing.TB, body []byte) []series {
	t.Helper()
	in := bytes.NewBuffer(body)
	must := func(holds bool, what ...any) {
		t.Helper()
		if !holds {
			t.Fatal(what...)
		}
	}
	u32 := func() int { return int(binary.LittleEndian.Uint32(in.Next(4))) }
	u64 := func() uint64 { return binary.LittleEndian.Uint64(in.Next(8)) }
	varint := func() int { n, _ := binary.ReadUvarint(in); return int(n) }
	number := func(v any) json.Number {
		text, err := json.Marshal(v)
		must(err == nil, err)
		return json.Number(text)
	}

	must(string(in.Next(8)) == "SP\x01\x01\x18\x00\x00\x00", "bad header")
	namesSize, valuesSize, count, points := u32(), u32(), u32(), u32()
	names, values := strings.Split(string(in.Next(namesSize)), "\x00"), strings.Split(string(in.Next(valuesSize)), "\x00")
	must(count == points && string(in.Next(5)) == "\x00\x00\x00\x00\x00", "bad counts or common part")
	all, seen := make([]series, count), map[string]bool{}
	for i := range all {
		s, head, labels := &all[i], in.Next(2), map[string]string{}
		must(head[0]&3 == 1 && head[1] == 0, "bad kind or flags")
		for range varint() {
			name, value := names[varint()], values[varint()]
			must(labelNamePattern.MatchString(name) && labels[name] == "" && value != "" && value == labelValue(value), "bad label ", name, "=", value)
			labels[name] = value
			s.Labels = append(s.Labels, [2]string{name, value})
		}
		key := string(number(labels))
		must(!seen[key] && labels["sensor"] != "" && labels["le"] == "", "repeated or ill-labelled: ", key)
		seen[key] = true
		var p point
		switch head[0] >> 2 {
		case 1:
			s.Type, p.Value = "gauge", number(math.Float64frombits(u64()))
		case 3:
			s.Type, p.Value = "rate", number(u64())
		case 6:
			s.Type = "hist_rate"
			for range varint() {
				p.Bounds = append(p.Bounds, math.Float64frombits(u64()))
			}
			for range p.Bounds {
				p.Counts = append(p.Counts, number(u64()))
			}
			must(len(p.Bounds) <= 51 && slices.IsSorted(p.Bounds) && p.Bounds[len(p.Bounds)-1] == math.MaxFloat64, "bad bounds ", p.Bounds)
		default:
			t.Fatal("bad type ", head[0]>>2)
		}
		s.Points = []point{p}
	}
	must(in.Len() == 0, "bytes after the last series")
	return all
}

func TestSpackVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/spack.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Cases []struct {
			Name, Hex string
			Series    []series
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, vector := range file.Cases {
		// The series that we can write come first in each vector, so our bytes are a prefix of each part.
		var w spackWriter
		written := slices.IndexFunc(vector.Series, func(s series) bool { return !write(&w, s) })
		want, _ := hex.DecodeString(vector.Hex)
		values := want[24+binary.LittleEndian.Uint32(want[8:]):]
		body := values[binary.LittleEndian.Uint32(want[12:])+5:]
		if !bytes.HasPrefix(want[24:], w.names.bytes) || !bytes.HasPrefix(values, w.values.bytes) || !bytes.HasPrefix(body, w.body) ||
			written < 0 && !bytes.Equal(w.finish(), want) {
			t.Errorf("%s: got %x, want %x", vector.Name, w.finish(), want)
		}
		if diff := cmp.Diff(vector.Series[:w.count], decodeSpack(t, w.finish())); diff != "" {
			t.Errorf("%s: %s", vector.Name, diff)
		}
		compared += int(w.count)
	}
	if compared < 4 {
		t.Errorf("only %d series were compared", compared)
	}
}

// write reports whether the series is of a type that we write.
func write(w *spackWriter, s series) bool {
	if len(s.Points) != 1 {
		return false
	}
	var labels []string
	for _, label := range s.Labels[1:] {
		labels = append(labels, label[:]...)
	}
	sensor, p := s.label("sensor"), s.Points[0]
	value, _ := p.Value.Float64()
	switch s.Type {
	case "gauge":
		w.gauge(sensor, labels, value)
	case "rate":
		w.rate(sensor, labels, uint64(value))
	case "hist_rate":
		var counts []uint64
		for _, count := range p.Counts {
			n, _ := count.Int64()
			counts = append(counts, uint64(n))
		}
		w.histogram(sensor, labels, p.Bounds, counts)
	default:
		return false
	}
	return true
}
