package worker_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestChaosShowsTheDuplicatesOfRelaxedBatching(t *testing.T) {
	sumUp := func(c *call) {
		var parents []string
		sum := 0
		c.each(func(id string, _ []byte, _ string, n int) { parents, sum = append(parents, id), sum+n })
		c.group(parents...).Messages = []*pb.Message{c.message("out", row("a", sum))}
	}
	rows := []worker.Row{event("a", 1), event("a", 2), event("a", 4)}
	p := pipeline{computations: relaxedMap, options: worker.Options{Chaos: true}}
	r := p.start(t, &fake{handle: sumUp})
	matches(t, r.run(input("in", rows...)).Notes[0], `computation "c" has allow_batching_with_relaxed_guarantees.*`)
	total := 0
	for _, m := range r.messages["out"] {
		total += int(must(table.DecodeRow(nil, m.Payload))[1].Bits)
	}
	equal(t, total, 2*7)

	// An output with one parent keeps its id, so its repeat is dropped.
	r = p.start(t, &fake{handle: echo})
	equal(t, r.run(input("in", rows...)).Notes, nil)
	equal(t, len(r.messages["out"]), 3)
}
