package corpus

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type hitKey struct {
	ID   string `yson:"hit_id"`
	Time uint64 `yson:"hit_time"`
}

type hit struct {
	hitKey
	Payload string `yson:"hit_payload"`
}

type action struct {
	hitKey
	IsClick bool   `yson:"is_click"`
	At      uint64 `yson:"action_time"`
}

type outcome struct {
	IsClick   bool   `yson:"is_click"`
	ShownAt   uint64 `yson:"show_time"`
	ClickedAt uint64 `yson:"click_time"`
	Payload   string `yson:"hit_payload"`
}

type joinedAction struct {
	hitKey
	outcome
}

// clickJoin reports each hit that was shown, with its click if that came within wait_for_actions.
var clickJoin = flow.Transform("join", func(job *flow.Job) error {
	var settings struct {
		Wait time.Duration `yson:"wait_for_actions"`
	}
	key, open, joined := flow.KeyBy[hitKey](job), flow.NewState[outcome](job, "/join-state"), flow.NewOutput[joinedAction](job, "joined_action")
	closing := flow.NewTimer(job, "timer").OnFire(func(ctx *flow.Context, _ time.Time) error {
		if found, _ := open.Get(ctx); found.ShownAt != 0 && found.Payload != "" {
			joined.Emit(ctx, joinedAction{key.Get(ctx), found})
		}
		open.Clear(ctx)
		return nil
	})
	note := func(ctx *flow.Context, change func(*outcome)) error {
		end := time.Unix(int64(key.Get(ctx).Time), 0).Add(settings.Wait)
		if ctx.EventTime().Before(end) && !ctx.EventTime().Before(ctx.Watermark()) {
			change(open.Mutate(ctx))
			closing.Set(ctx, end)
		}
		return nil
	}
	flow.NewInput[hit](job, "hit").OnMessage(func(ctx *flow.Context, in hit) error {
		return note(ctx, func(o *outcome) { o.Payload = in.Payload })
	})
	flow.NewInput[action](job, "action").OnMessage(func(ctx *flow.Context, in action) error {
		return note(ctx, func(o *outcome) {
			if in.IsClick {
				o.IsClick, o.ClickedAt = true, in.At
			} else {
				o.ShownAt = in.At
			}
		})
	})
	return job.Parameters(&settings)
})

func joinsClicksInTime(_ *testing.T, p *flowtest.Pipeline, here rename) {
	const start = 1_750_000_000
	clicked, slow, unseen, last := hitKey{"clicked", start}, hitKey{"slow", start}, hitKey{"unseen", start}, hitKey{"last", start + 20}
	flowtest.Push(p, here("hit"), hit{clicked, "a"}, hit{slow, "b"}, hit{unseen, "c"})
	flowtest.Push(p, here("action"), action{clicked, false, start + 1}, action{slow, false, start + 2}, action{clicked, true, start + 9}, action{slow, true, start + 10})

	// A watermark trails its source by ten seconds, and the timers wait for both sources.
	flowtest.Push(p, here("action"), action{last, false, start + 21})
	flowtest.Expect[joinedAction](p, here("join/joined_action"))
	flowtest.Push(p, here("hit"), hit{last, "d"})
	flowtest.Expect(p, here("join/joined_action"), joinedAction{clicked, outcome{true, start + 1, start + 9, "a"}}, joinedAction{slow, outcome{false, start + 2, 0, "b"}})

	flowtest.Push(p, here("action"), action{unseen, false, start + 3})
	flowtest.ExpectState(p, "/join-state", map[hitKey]outcome{last: {ShownAt: start + 21, Payload: "d"}})
	p.Finish()
	flowtest.Expect(p, here("join/joined_action"), joinedAction{last, outcome{false, start + 21, 0, "d"}})
	flowtest.ExpectState(p, "/join-state", map[hitKey]outcome{})
}

type event struct {
	Key uint64 `yson:"key"`
}

type name struct {
	Name string `yson:"name"`
}

type named struct {
	Key  uint64 `yson:"key"`
	Name string `yson:"name"`
}

func enricher(table string) func(*flow.Job) error {
	return func(job *flow.Job) error {
		flow.KeyBy[uint64](job, "key")
		names, enriched := flow.NewJoined[name](job, table), flow.NewOutput[named](job, "enriched")
		flow.NewInput[event](job, "event").OnMessage(func(ctx *flow.Context, in event) error {
			if found, ok := names.Get(ctx); ok {
				enriched.Emit(ctx, named{in.Key, found.Name})
			}
			return nil
		})
		return nil
	}
}

var tableJoin = flow.Bundle(
	flow.Transform("enricher", enricher("/reference_state")),
	flow.Transform("reference_loader", func(job *flow.Job) error {
		flow.KeyBy[uint64](job, "key")
		names := flow.NewState[name](job, "/reference_state")
		flow.NewInput[named](job, "reference").OnMessage(func(ctx *flow.Context, in named) error {
			names.Set(ctx, name{in.Name})
			return nil
		})
		return nil
	}))

func joinsTheLoadedTable(_ *testing.T, p *flowtest.Pipeline, here rename) {
	flowtest.Push(p, here("event"), event{1})
	flowtest.Push(p, here("reference"), named{1, "one"}, named{2, "two"})
	flowtest.Push(p, here("event"), event{2}, event{3}, event{1})
	p.Finish()
	flowtest.Expect(p, here("enricher/enriched"), named{1, "one"}, named{2, "two"})
}

var lookupJoin = flow.Transform("lookup_join", enricher("/reference"))

func joinsTheGivenTable(_ *testing.T, p *flowtest.Pipeline, here rename) {
	flowtest.SetState(p, "/reference", map[uint64]name{1: {"one"}, 2: {"two"}})
	flowtest.Push(p, here("event"), event{2}, event{3}, event{2})
	p.Finish()
	flowtest.Expect(p, here("lookup_join/enriched"), named{2, "two"}, named{2, "two"})
}
