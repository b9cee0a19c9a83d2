package reference

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Events copies, filters, groups and enriches page views.
var Events = flow.Bundle(
	flow.Transform("copy", copyEvents),
	flow.Transform("filter", filterEvents),
	flow.Transform("session", trackSessions),
	flow.Transform("profile", updateProfiles),
)

type event struct {
	ID     uint64   `yson:"id"`
	User   string   `yson:"user"`
	URL    string   `yson:"url"`
	Score  float64  `yson:"score"`
	Mobile bool     `yson:"mobile"`
	Clicks int32    `yson:"clicks"`
	Note   *string  `yson:"note"`
	Tags   []string `yson:"tags"`
}

func copyEvents(job *flow.Job) error {
	copies := flow.NewOutput[event](job, "copies")
	flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, e event) error {
		e.Clicks++
		copies.Emit(ctx, e)
		return nil
	})
	return nil
}

func filterEvents(job *flow.Job) error {
	copies := flow.NewOutput[event](job, "copies")
	flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, e event) error {
		if e.ID%100 == 0 {
			copies.Emit(ctx, e)
		}
		return nil
	})
	return nil
}

const (
	sessionLength = time.Minute
	urlsKept      = 4
)

type session struct {
	Clicks int64    `yson:"clicks"`
	URLs   []string `yson:"urls"`
}

type sessionReport struct {
	User   string   `yson:"user"`
	Clicks int64    `yson:"clicks"`
	URLs   []string `yson:"urls"`
}

func trackSessions(job *flow.Job) error {
	user := flow.NewKey[string](job)
	sessions := flow.NewState[session](job, "session")
	reports := flow.NewOutput[sessionReport](job, "sessions")
	report := func(ctx *flow.Context) bool {
		s, open := sessions.Get(ctx)
		if open {
			reports.Emit(ctx, sessionReport{user.Get(ctx), s.Clicks, s.URLs})
		}
		return open
	}

	expiry := flow.NewTimer(job, "expiry").OnFire(func(ctx *flow.Context, _ time.Time) error {
		if report(ctx) {
			sessions.Clear(ctx)
		}
		return nil
	})
	job.OnVisit(func(ctx *flow.Context) error {
		report(ctx)
		return nil
	})
	flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, e event) error {
		if _, open := sessions.Get(ctx); !open {
			expiry.Set(ctx, ctx.EventTime().Add(sessionLength))
		}
		s := sessions.Mutate(ctx)
		s.Clicks += int64(e.Clicks)
		s.URLs = append(s.URLs, e.URL)
		s.URLs = s.URLs[max(0, len(s.URLs)-urlsKept):]
		return nil
	})
	return nil
}

type profile struct {
	LastURL string `yson:"last_url"`
	Visits  int64  `yson:"visits"`
}

type location struct {
	Country *string `yson:"country"`
}

type enrichedVisit struct {
	User    string  `yson:"user"`
	Visits  int64   `yson:"visits"`
	Country *string `yson:"country"`
}

func updateProfiles(job *flow.Job) error {
	profiles := flow.NewState[profile](job, "/profile")
	locations := flow.NewJoined[location](job, "/country")
	enriched := flow.NewOutput[enrichedVisit](job, "enriched")
	flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, e event) error {
		p := profiles.Mutate(ctx)
		p.Visits++
		p.LastURL = e.URL
		where, _ := locations.Get(ctx)
		enriched.Emit(ctx, enrichedVisit{e.User, p.Visits, where.Country})
		return nil
	})
	return nil
}
