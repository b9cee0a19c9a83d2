package corpus

import (
	"hash/crc64"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type dataEvent struct {
	Key  uint64 `yson:"key"`
	Data string `yson:"data"`
}

type request struct {
	ID   uint64 `yson:"request_id"`
	Key  uint64 `yson:"key"`
	Text string `yson:"request"`
}

type response struct {
	ID     uint64 `yson:"request_id"`
	Key    uint64 `yson:"key"`
	Length int64  `yson:"length"`
}

// requests sums the lengths of each key's events. A request fails once for each "!" at its start.
var requests = flow.Bundle(
	flow.Transform("state", func(job *flow.Job) error {
		flow.KeyBy[uint64](job, "key")
		total, asked := flow.NewState[count](job, "/state"), flow.NewOutput[request](job, "request")
		flow.NewInput[dataEvent](job, "event").OnMessage(func(ctx *flow.Context, in dataEvent) error {
			asked.Emit(ctx, request{crc64.Checksum([]byte(ctx.MessageID()), crc64.MakeTable(crc64.ISO)), in.Key, in.Data})
			return nil
		})
		flow.NewInput[response](job, "response").OnMessage(func(ctx *flow.Context, in response) error {
			total.Mutate(ctx).Count += in.Length
			return nil
		})
		return nil
	}),
	flow.Transform("processor", func(job *flow.Job) error {
		flow.KeyBy[uint64](job, "request_id")
		pending, answered := flow.NewState[request](job, "request-state"), flow.NewOutput[response](job, "response")
		delay := flow.NewTimer(job, "delay").SetClock(flow.WallClock)
		attempt := func(ctx *flow.Context, r request, now time.Time) error {
			var fails bool
			if r.Text, fails = strings.CutPrefix(r.Text, "!"); fails {
				pending.Set(ctx, r)
				delay.Set(ctx, now.Add(time.Minute))
				return nil
			}
			pending.Clear(ctx)
			answered.Emit(ctx, response{r.ID, r.Key, int64(len(r.Text))})
			return nil
		}
		flow.NewInput[request](job, "request").OnMessage(func(ctx *flow.Context, r request) error {
			return attempt(ctx, r, ctx.SystemTime())
		})
		delay.OnFire(func(ctx *flow.Context, due time.Time) error { return attempt(ctx, *pending.Mutate(ctx), due) })
		return nil
	}))

func retriesUntilAnswered(_ *testing.T, p *flowtest.Pipeline, here rename) {
	flowtest.Push(p, here("event"), dataEvent{1, "abc"}, dataEvent{1, "!de"}, dataEvent{2, "!!!fghi"})
	p.AdvanceClock(59 * time.Second)
	flowtest.ExpectState(p, "/state", map[uint64]count{1: {3}})
	p.AdvanceClock(time.Second)
	flowtest.ExpectState(p, "/state", map[uint64]count{1: {5}})
	p.Finish()
	flowtest.ExpectState(p, "/state", map[uint64]count{1: {5}, 2: {4}})
	flowtest.ExpectState(p, "request-state", map[uint64]request{})
}

type link struct {
	Host string `yson:"host"`
	URL  string `yson:"url"`
}

type page struct {
	link
	Data string `yson:"data"`
}

// downloader takes one link of each host a minute.
var downloader = flow.Transform("url_downloader", func(job *flow.Job) error {
	flow.KeyBy[string](job, "host")
	waiting, pages := flow.NewState[[]link](job, "host-state"), flow.NewOutput[page](job, "processed_urls")
	next := flow.NewTimer(job, "timer").SetClock(flow.WallClock)
	flow.NewInput[link](job, "urls").OnMessage(func(ctx *flow.Context, in link) error {
		links := waiting.Mutate(ctx)
		if *links = append(*links, in); len(*links) == 1 {
			next.Set(ctx, ctx.SystemTime().Add(time.Minute))
		}
		return nil
	})
	next.OnFire(func(ctx *flow.Context, due time.Time) error {
		links := waiting.Mutate(ctx)
		pages.Emit(ctx, page{(*links)[0], strings.ToUpper((*links)[0].URL)})
		if *links = (*links)[1:]; len(*links) > 0 {
			next.Set(ctx, due.Add(time.Minute))
		} else {
			waiting.Clear(ctx)
		}
		return nil
	})
	return nil
})

func pacesEachHost(_ *testing.T, p *flowtest.Pipeline, here rename) {
	a, b, c, d := link{"one", "/a"}, link{"one", "/b"}, link{"one", "/c"}, link{"two", "/d"}
	flowtest.Push(p, here("urls"), a, b, c, d)
	p.AdvanceClock(time.Minute)
	flowtest.Expect(p, here("url_downloader/processed_urls"), page{a, "/A"}, page{d, "/D"})
	flowtest.ExpectState(p, "host-state", map[string][]link{"one": {b, c}})
	p.Finish()
	flowtest.ExpectInOrder(p, here("url_downloader/processed_urls"), page{b, "/B"}, page{c, "/C"})
	flowtest.ExpectState(p, "host-state", map[string][]link{})
}
