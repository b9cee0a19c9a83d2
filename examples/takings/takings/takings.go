// Package takings sums each shop's payments by the hour, in euros.
package takings

import (
	"fmt"
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-core/refdata"
)

// Payment is a row of the source queue.
type Payment struct {
	Shop     string    `yson:"shop"`
	At       time.Time `yson:"at"`
	Cents    int64     `yson:"cents"`
	Currency string    `yson:"currency"`
}

// Hour is what a shop has taken in an hour, in euro cents.
type Hour struct {
	Shop  string    `yson:"shop"`
	Start time.Time `yson:"start"`
	Cents int64     `yson:"cents"`
}

// Rates holds what one unit of each currency is worth in euros.
type Rates map[string]float64

func (r Rates) euroCents(p Payment) (int64, error) {
	rate, known := r[p.Currency]
	if !known {
		return 0, fmt.Errorf("no rate for %q", p.Currency)
	}
	return int64(math.Round(float64(p.Cents) * rate)), nil
}

// Pipeline reads the queue "payments", whose rows may be up to a minute out of order.
var Pipeline = flow.Bundle(
	flow.FromQueue[Payment]("payments", flow.EventTime("at", time.Minute)),
	flow.Transform("sum", sum),
	flow.ToQueue("hours"),
	flow.ToQueue("dead_letters"),
	refdata.Class("Rates", refdata.JSON[Rates]),
)

func sum(job *flow.Job) error {
	shop := flow.KeyBy[string](job, "shop")
	rates := refdata.Use[Rates](job, "rates")
	hours := flow.NewOutput[Hour](job, "hours")

	windows := operator.NewWindows[int64](job, "windows", operator.Tumbling(time.Hour), operator.Sum)
	windows.OnClose(func(ctx *flow.Context, w operator.Window, cents int64) error {
		hours.Emit(ctx, Hour{shop.Get(ctx), w.Start, cents})
		return nil
	})
	flow.NewInput[Payment](job, "payments").DeadLetters("dead_letters").OnMessage(func(ctx *flow.Context, p Payment) error {
		current, err := rates.Get(ctx)
		if err != nil {
			return err
		}
		cents, err := current.euroCents(p)
		if err != nil {
			return err // An unknown currency goes to the dead letters.
		}
		windows.Add(ctx, cents)
		return nil
	})
	return nil
}
