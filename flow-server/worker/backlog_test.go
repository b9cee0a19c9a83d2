package worker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// backlogRun is what two transforms in a row have seen of a long file.
type backlogRun struct {
	Late    []string // each late row, with its computation and the watermark that it met
	Rows    []int
	batches int
}

func runBacklog(t *testing.T, dynamic string, rows []worker.Row) (seen backlogRun) {
	t.Helper()
	companion := &fake{}
	companion.handle = func(c *call) {
		seen.batches++
		watermark := int(c.GetWatermarks()[0].GetWatermark())
		output := map[string]string{"c": "mid", "d": "out"}[c.GetComputationId()]
		c.each(func(id string, _ []byte, k string, n int) {
			if n < watermark {
				seen.Late = append(seen.Late, fmt.Sprint(c.GetComputationId(), " ", n, " ", watermark))
			}
			if output == "out" {
				seen.Rows = append(seen.Rows, n)
			}
			if n%50 == 0 || n < watermark {
				c.emit(id, output, row(k, n))
			}
		})
		companion.batches = nil
	}
	pipeline{
		computations: reader(`watermark_generator={out_of_orderness_bound="5s"}`, "") + `;
			c={$TRANSFORM;$KEYED;input_stream_ids=[in];output_stream_ids=[mid]};
			d={$TRANSFORM;$KEYED;input_stream_ids=[mid];output_stream_ids=[out]}`,
		dynamic: dynamic,
	}.start(t, companion).run(input("r/q", rows...))
	slices.Sort(seen.Late)
	slices.Sort(seen.Rows)
	return seen
}

func TestLongTurnsHideNoLateRow(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		rows := make([]worker.Row, 60_000)
		for i := range rows {
			rows[i] = event(fmt.Sprint(random.IntN(20)), day+i/20-random.IntN(5))
		}
		// Each is a little over a batch behind, which is well within a turn.
		for _, i := range []int{19_000 + random.IntN(9000), 50_000 + random.IntN(9000)} {
			rows[i] = event("late", day+i/20-60)
		}
		inTurns, inRounds := runBacklog(t, "", rows), runBacklog(t, "computations={r={max_rows_per_batch=1000}}", rows)
		equal(t, len(inRounds.Late), 4)
		equal(t, inTurns.Late, inRounds.Late)
		equal(t, inTurns.Rows, inRounds.Rows)
		if inTurns.batches >= inRounds.batches {
			t.Errorf("seed %d: long turns took %d batches, and single rounds %d", seed, inTurns.batches, inRounds.batches)
		}
	}
}
