package main

import (
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type parcel struct {
	Label   string        `yson:"label"`
	Sent    time.Time     `yson:"sent"`
	Transit time.Duration `yson:"transit"`
	Weight  float64       `yson:"weight"`
}

// retryQueue is the recipe for a cluster: the dead letters that are copied to the queue "retries" become the stream "parcels_again".
var retryQueue = flow.Bundle(
	flow.FromQueue[flow.DeadLetter]("retries", flow.IdleAfter(time.Minute)),
	flow.Source("retry", func(job *flow.Job) error {
		again := flow.NewOutput[parcel](job, "parcels_again")
		retries := flow.NewInput[flow.DeadLetter](job, "retries").DeadLetters("refused")
		retries.OnMessage(func(ctx *flow.Context, letter flow.DeadLetter) error {
			var p parcel
			if err := letter.Decode(ctx, &p); err != nil {
				return err
			}
			again.Emit(ctx, p, flow.WithEventTime(letter.EventTime))
			return nil
		})
		return nil
	}),
)

// depot passes on the parcels that check lets through.
func depot(check func() error) flow.Component {
	return flow.Bundle(
		flow.FromQueue[parcel]("parcels", flow.EventTime("sent", 0)),
		retryQueue,
		flow.Transform("route", func(job *flow.Job) error {
			routed := flow.NewOutput[parcel](job, "routed")
			parcels := flow.NewInput[parcel](job, "parcels", "parcels_again").DeadLetters("dead_letters")
			parcels.OnMessage(func(ctx *flow.Context, p parcel) error {
				routed.Emit(ctx, p)
				return check()
			})
			return nil
		}),
		flow.Transform("ship", func(job *flow.Job) error {
			flow.NewInput[parcel](job, "routed").OnMessage(func(*flow.Context, parcel) error { return nil })
			return nil
		}),
	)
}

func TestDeadLettersComeBackThroughAQueue(t *testing.T) {
	var fixed atomic.Bool
	p := flowtest.New(t, "", depot(func() error {
		if !fixed.Load() {
			return errors.New("a bug")
		}
		return nil
	}), flowtest.Chaos(1))
	sent := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	first := parcel{Label: "\xff", Sent: sent.Add(time.Millisecond), Transit: time.Hour, Weight: math.Inf(1)}
	flowtest.Push(p, "parcels", first, parcel{Label: strings.Repeat("x", 16<<20-1024), Sent: sent})

	fixed.Store(true)
	flowtest.Push(p, "retries", flowtest.Take[flow.DeadLetter](p, "dead_letters")...)
	routed := flowtest.TakeMessages[parcel](p, "routed")
	if len(routed) != 1 || routed[0].Value != first || !routed[0].EventTime.Equal(sent) {
		t.Errorf("got %.100v", routed)
	}
	if refused := flowtest.Take[flow.DeadLetter](p, "refused"); len(refused) != 1 || !strings.Contains(refused[0].Error, "was cut") {
		t.Errorf("refused %d", len(refused))
	}
}

func TestOutageSetsNothingAside(t *testing.T) {
	var up atomic.Bool
	pipeline := depot(func() error {
		if !up.Load() {
			return flow.Temporary(errors.New("the router is down"))
		}
		return nil
	})
	p := flowtest.New(t, "", pipeline, flowtest.OnRetry(func(waited time.Duration, _ error) {
		up.Store(waited >= 10*time.Second)
	}))
	tea := parcel{Label: "tea", Sent: p.Now()}
	flowtest.Push(p, "parcels", tea)

	flowtest.Expect(p, "routed", tea)
	flowtest.Expect[flow.DeadLetter](p, "dead_letters")
}
