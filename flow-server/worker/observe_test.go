package worker_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

func keepBatches(batches *[]*worker.Batch) func(*worker.Batch) error {
	return func(b *worker.Batch) error {
		*batches = append(*batches, b)
		return nil
	}
}

func TestBatchesLinkATimerToWhatSetIt(t *testing.T) {
	var batches []*worker.Batch
	r := pipeline{computations: timed("streams=[in]"), options: worker.Options{OnBatch: keepBatches(&batches)}}.start(t, alarm(nil))
	r.send("in", event("a", 100), event("a", 200))
	r.ok(r.AdvanceWatermark(t.Context(), "", at(150)))
	equal(t, len(batches), 2)
	set, fired := batches[0].Outputs[0], batches[1].Inputs[0]
	equal(t, [][]int{set.Parents, batches[0].Outputs[1].Parents}, [][]int{{0}, {1}})
	equal(t, fired, worker.Item{Kind: worker.TimerItem, ID: set.ID, Stream: "c/t", Key: batches[0].Inputs[0].Key, EventTime: at(100), Trigger: at(110)})
	equal(t, batches[1].Outputs[0].ID, r.messages["out"][0].ID)

	r.send("in", event("a", 149), event("a", 150))
	equal(t, []bool{batches[2].Inputs[0].Late, batches[2].Inputs[1].Late}, []bool{true, false})
	equal(t, r.Stats()[0].Late, 1)
}

func TestChaosShowsEachInputOnce(t *testing.T) {
	for seed := range uint64(5) {
		var batches []*worker.Batch
		options := worker.Options{OnBatch: keepBatches(&batches), Chaos: true, Seed: seed}
		r := pipeline{computations: counter, options: options}.start(t, &fake{handle: count})
		r.send("in", event("a", 1), event("a", 2), event("a", 3), event("a", 4))
		inputs, state := 0, ""
		for _, b := range batches {
			for i, out := range b.Outputs {
				equal(t, out.Parents, []int{i})
			}
			equal(t, string(b.Changes[0].Before), state)
			inputs, state = inputs+len(b.Inputs), string(b.Changes[0].After)
		}
		equal(t, fmt.Sprint(inputs, " ", state), "4 10")
	}
}

func TestAPausedRunCanBeRead(t *testing.T) {
	paused, resume := make(chan *worker.Batch), make(chan error)
	pause := func(b *worker.Batch) error {
		paused <- b
		return <-resume
	}
	r := pipeline{computations: timed("streams=[in]"), options: worker.Options{OnBatch: pause}}.start(t, alarm(nil))
	r.ok(r.Push("in", 0, event("a", 100)))
	ended := make(chan error)
	go func() { ended <- r.Settle(t.Context()) }()
	<-paused
	equal(t, r.Status().Nodes[0].Timers, 1)
	equal(t, must(r.Key("c", row("a"))).Timers[0].Trigger, at(110))
	equal(t, must(r.Key("c", row("b"))).Timers, nil)
	resume <- errors.New("enough")
	fails(t, <-ended, "enough")
	fails(t, r.Status().Err, "enough")
}

func TestAFailedBatchNamesItsInput(t *testing.T) {
	var batches []*worker.Batch
	misfit := func(c *call) { c.emit("not "+c.id(1)+" at all", "out", row("a", 1)) }
	r := pipeline{computations: counter, options: worker.Options{OnBatch: keepBatches(&batches)}}.start(t, &fake{handle: misfit})
	r.ok(r.Push("in", 0, event("a", 1), event("a", 2)))
	err := r.Settle(t.Context())
	equal(t, batches[0].Err.Error(), err.Error())
	equal(t, batches[0].Culprit.Row, row("a", 2))
	equal(t, batches[0].Outputs, nil)
}

func TestRerunCommitsNothing(t *testing.T) {
	var again []*worker.Batch
	var last *worker.Batch
	rerun := func(b *worker.Batch) error {
		last = b
		changed := b.Changes[0]
		again = append(again, must(b.Rerun(t.Context(), []int{1}, nil)),
			must(b.Rerun(t.Context(), []int{0}, []worker.Lookup{{Table: changed.Table, Key: changed.Key, Value: []byte("100")}})))
		return nil
	}
	r := pipeline{computations: counter, options: worker.Options{OnBatch: rerun}}.start(t, &fake{handle: count})
	r.send("in", event("a", 1), event("a", 2))
	equal(t, [][]byte{again[0].Outputs[0].Row, again[1].Outputs[0].Row}, [][]byte{row("a", 2), row("a", 101)})
	equal(t, r.rows("out"), `["a";1] ["a";3]`)
	equal(t, string(must(r.Key("c", row("a"))).States[0].Value), "3")
	_, err := last.Rerun(t.Context(), []int{0}, nil)
	fails(t, err, "only from the OnBatch")
}

func TestLagNamesTheTimerThatHoldsIt(t *testing.T) {
	p := pipeline{computations: timed("streams=[in]") + `;d={$TRANSFORM;$KEYED;input_stream_ids=[out]}`}
	r := p.start(t, &fake{handle: func(c *call) {
		c.each(func(id string, _ []byte, _ string, n int) { c.setTimer(id, uint64(n)+86_401) })
	}})
	r.send("in", event("a", 100))
	r.ok(r.AdvanceWatermark(t.Context(), "", at(86_500)))
	equal(t, r.Status().Nodes[0].Lag.String(), "")
	equal(t, r.Status().Nodes[1].Lag.String(), "24h behind, held by timer c/t")
	r.ok(r.AdvanceWatermark(t.Context(), "", at(90_000)))
	after := r.Status().Nodes[1]
	equal(t, []time.Duration{after.Lag.Behind, after.GreatestLag.Behind, after.GreatestTimerLag.Behind}, []time.Duration{0, 24 * time.Hour, 24 * time.Hour})
}
