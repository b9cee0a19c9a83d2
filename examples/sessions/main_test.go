package main

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/sessions/sessions"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func minute(n int) time.Time { return time.Date(2025, 3, 1, 10, n, 0, 0, time.UTC) }

func event(user string, at int) sessions.Event {
	return sessions.Event{User: user, Page: "/", Time: minute(at)}
}

func session(user string, start, end int, views, clicks int64) sessions.Session {
	return sessions.Session{User: user, Start: minute(start), End: minute(end), Views: views, Clicks: clicks}
}

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", sessions.Pipeline) }

func TestSessionClosesAfterTheGap(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", sessions.Pipeline)
	flowtest.Push(p, "view_log", event("u01", 0), event("u01", 10))
	flowtest.Push(p, "click_log", event("u01", 12))

	p.AdvanceWatermark(minute(42).Add(-time.Second))
	flowtest.Expect[sessions.Session](p, "sessions")
	p.AdvanceWatermark(minute(42))
	flowtest.Expect(p, "sessions", session("u01", 0, 12, 2, 1))
	flowtest.ExpectState(p, "open", map[string][]sessions.Session{})
}

func TestSlowSourceHoldsSessionsOpen(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", sessions.Pipeline)
	flowtest.Push(p, "view_log", event("u01", 0), event("u01", 50), event("u02", 200))
	flowtest.Expect[sessions.Session](p, "sessions")

	flowtest.Push(p, "click_log", event("u01", 25), event("u02", 200))
	flowtest.Expect(p, "sessions", session("u01", 0, 50, 2, 1))
}

func TestLateEventIsSetAside(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", sessions.Pipeline)
	p.AdvanceWatermark(minute(20))
	flowtest.Push(p, "click_log", event("u01", 19), event("u01", 20))
	p.Finish()
	flowtest.Expect(p, "late", sessions.Late{Event: event("u01", 19), Stream: "click_log"})
	flowtest.Expect(p, "sessions", session("u01", 20, 20, 0, 1))
}

func TestOrderAndChaosDoNotChangeSessions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	minutes := random.Perm(1000)[:50]
	p := flowtest.Alone(t, sessions.Pipeline, flowtest.Chaos(1))
	for _, at := range minutes {
		flowtest.PushAt(p, "view_log", minute(at), event("u01", at))
	}
	p.Finish()

	var want []sessions.Session
	for _, at := range slices.Sorted(slices.Values(minutes)) {
		if len(want) == 0 || minute(at).Sub(want[len(want)-1].End) >= 30*time.Minute {
			want = append(want, session("u01", at, at, 0, 0))
		}
		want[len(want)-1].End = minute(at)
		want[len(want)-1].Views++
	}
	flowtest.ExpectInOrder(p, "sessions", want...)
}
