package worker

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// randomRows ends a partition of a random source that would never end by itself.
const randomRows = 10_000

// randomInputs generates the partitions of a random source. The rows depend only on its name and settings.
func (w *Worker) randomInputs(s *source) []Input {
	settings := s.stream.owner.dynamic.Sources[s.stream.local]
	s.generating = true
	count := settings.PartitionMessages
	if count < 0 {
		count = randomRows
		w.notes = append(w.notes, fmt.Sprintf("random source %q has no partition_message_count, so each partition ended after %d rows", s.Name, count))
	}
	var inputs []Input
	for index := range settings.Partitions {
		random, left := rand.New(rand.NewPCG(farm.Fingerprint64([]byte(s.Name)), uint64(index))), count
		next := func() []byte {
			left--
			return randomRow(random, settings.MessageSizeMean, settings.KeyRange)
		}
		s.grow(index+1, w.clock)
		for range min(s.partitions[index].offset, uint64(count)) {
			next() // A resumed run has had this row.
		}
		inputs = append(inputs, Input{Source: s.Name, Read: func() (Row, error) {
			if left == 0 {
				return Row{}, io.EOF
			}
			return Row{Data: next()}, nil
		}})
	}
	return inputs
}

func randomRow(random *rand.Rand, meanSize, keyRange int) []byte {
	data := make([]byte, poisson(random, meanSize))
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	key := strconv.AppendInt(nil, int64(poisson(random, keyRange)), 10)
	return table.AppendRow(nil, []table.Value{{Type: table.ValueString, Bytes: key}, {Type: table.ValueString, Bytes: data}})
}

// refuseRandomChanges reports new settings for a random source that already makes rows.
func (w *Worker) refuseRandomChanges(next *spec.Config, places spec.Places) {
	for _, s := range w.sources {
		c, name := s.stream.owner, s.stream.local
		same := cloneMap(c.dynamic.Sources[name].Parameters).Equal(cloneMap(next.Dynamic[c.name].Sources[name].Parameters))
		_, dynamic := places.Entry("computation", c.name)
		refuseIf(s.generating && !same, dynamic.At("source_streams", name).Named("random source"), "changing its parameters during a run")
	}
}

// poisson counts arrivals for a small mean, and takes the normal approximation for a large one.
func poisson(random *rand.Rand, mean int) int {
	const large = 64
	if mean >= large {
		return max(0, mean+int(math.Round(random.NormFloat64()*math.Sqrt(float64(mean)))))
	}
	count := 0
	for elapsed := random.ExpFloat64(); elapsed < float64(mean); elapsed += random.ExpFloat64() {
		count++
	}
	return count
}
