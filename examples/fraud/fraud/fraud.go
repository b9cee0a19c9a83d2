// Package fraud decides card payments. Each passes four steps, since each step needs another key:
//
//	accept  sets broken rows aside, before their times can move the watermark
//	dedupe  drops the repeats of an id
//	tally   adds what the card has spent in the last hour
//	decide  applies the rules, and asks the scoring service
package fraud

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/service"
)

// Pipeline is the business part of the companion; main adds the scoring service's client.
var Pipeline = flow.Bundle(
	flow.FromQueue[Payment]("payments", flow.EventTime("at", time.Minute)),
	flow.Source("accept", accept),
	flow.Transform("dedupe", dedupe),
	flow.Transform("tally", tally),
	flow.Transform("decide", decide),
	flow.ToQueue("decisions"),
	refdata.Class("Rules", refdata.JSON[Rules]),
)

func accept(job *flow.Job) error {
	accepted := flow.NewOutput[Payment](job, "accepted")
	flow.NewInput[Payment](job, "payments").DeadLetters("broken").OnMessage(func(ctx *flow.Context, payment Payment) error {
		switch {
		case payment.ID == "" || payment.Card == "":
			return errors.New("a payment needs an id and a card")
		case payment.Cents <= 0:
			return fmt.Errorf("the amount is %d cents", payment.Cents)
		case payment.At.After(time.Now().Add(time.Minute)):
			return fmt.Errorf("the time %v is in the future", payment.At)
		}
		accepted.Emit(ctx, payment)
		return nil
	})
	return nil
}

func dedupe(job *flow.Job) error {
	flow.KeyBy[string](job, "id")
	seen := operator.NewDedupe(job, "seen", 24*time.Hour)
	unique := flow.NewOutput[Payment](job, "unique")
	flow.NewInput[Payment](job, "accepted").TimeBy("at").OnMessage(func(ctx *flow.Context, payment Payment) error {
		if seen.First(ctx) {
			unique.Emit(ctx, payment)
		}
		return nil
	})
	return nil
}

type spending struct {
	Count int64 `yson:"count"`
	Cents int64 `yson:"cents"`
}

func (s *spending) add(part spending) {
	s.Count += part.Count
	s.Cents += part.Cents
}

func tally(job *flow.Job) error {
	flow.KeyBy[string](job, "card")
	hour := operator.NewTrailing(job, "hour", time.Hour, time.Second, (*spending).add)
	tallied := flow.NewOutput[Tallied](job, "tallied")

	// In order of time, a card's totals do not depend on which of its payments came first.
	ordered := operator.NewOrdered[Payment](job, "ordered").OnNext(func(ctx *flow.Context, payment Payment) error {
		total, _ := hour.Add(ctx, spending{1, payment.Cents})
		tallied.Emit(ctx, Tallied{Payment: payment, HourCount: total.Count, HourCents: total.Cents})
		return nil
	})
	flow.NewInput[Payment](job, "unique").TimeBy("at").OnMessage(func(ctx *flow.Context, payment Payment) error {
		if !ordered.Add(ctx, payment) {
			tallied.Emit(ctx, Tallied{Payment: payment, Late: true})
		}
		return nil
	})
	return nil
}

func decide(job *flow.Job) error {
	flow.KeyBy[string](job, "id")
	job.SetConcurrency(32)
	rules := refdata.Use[Rules](job, "rules")
	scoring := flow.Use[service.Client](job, "scoring")
	decisions := flow.NewOutput[Decision](job, "decisions")
	verdicts := flow.NewCounterVec(job, "verdicts", "verdict")

	flow.NewInput[Tallied](job, "tallied").DeadLetters("unscored").OnMessage(func(ctx *flow.Context, payment Tallied) error {
		current, err := rules.Get(ctx)
		if err != nil {
			return err
		}
		score, err := service.Post[Score](ctx, scoring.Get(ctx), "score", payment, service.Idempotent(ctx))
		if err != nil {
			return err
		}
		verdict, reason := current.judge(payment, score)
		decisions.Emit(ctx, Decision{payment.ID, verdict, reason})
		verdicts.With(verdict).Add(1)
		return nil
	})
	return nil
}
