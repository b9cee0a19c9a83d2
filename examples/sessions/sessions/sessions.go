// Package sessions joins each user's page views and clicks into sessions: runs of activity with no
// long pause in event time.
package sessions

import (
	"errors"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Pipeline takes events up to a minute out of order, and sets later ones aside.
var Pipeline = flow.Bundle(
	flow.FromQueue[Event]("view_log", flow.EventTime("time", time.Minute)),
	flow.FromQueue[Event]("click_log", flow.EventTime("time", time.Minute)),
	flow.Transform("join", func(job *flow.Job) error { return Join(job, "view_log", "click_log") }),
	flow.ToQueue("sessions"),
	flow.ToQueue("late"),
)

// Event is a page view or a click; its stream says which.
type Event struct {
	User string    `yson:"user"`
	Page string    `yson:"page"`
	Time time.Time `yson:"time"`
}

// Session sums up one run of a user's activity.
type Session struct {
	User   string    `yson:"user"`
	Start  time.Time `yson:"start"`
	End    time.Time `yson:"end"`
	Views  int64     `yson:"views"`
	Clicks int64     `yson:"clicks"`
}

// Late is an event that came after the watermark had passed it, when its session may have closed.
type Late struct {
	Event
	Stream string `yson:"stream"`
}

type parameters struct {
	// Gap is the pause that ends a session.
	Gap time.Duration `yson:"gap"`
}

func (p *parameters) Validate() error {
	if p.Gap < time.Second {
		return errors.New("gap must be at least a second")
	}
	return nil
}

// Join reads two streams, and emits each session once the watermark shows that no more events can belong to it.
func Join(job *flow.Job, viewStream, clickStream string) error {
	params := parameters{Gap: 30 * time.Minute}
	if err := job.Parameters(&params); err != nil {
		return err
	}
	flow.KeyBy[string](job, "user")
	// Events come out of order, so a user may have several sessions open.
	open := flow.NewState[[]Session](job, "open")
	closed := flow.NewOutput[Session](job, "sessions")
	late := flow.NewOutput[Late](job, "late")

	// A timer cannot be cancelled: one whose session has since grown finds nothing to close.
	timeout := flow.NewTimer(job, "timeout").OnFire(func(ctx *flow.Context, due time.Time) error {
		sessions := open.Mutate(ctx)
		*sessions = slices.DeleteFunc(*sessions, func(session Session) bool {
			over := !session.End.Add(params.Gap).After(due)
			if over {
				closed.Emit(ctx, session, flow.WithEventTime(session.End))
			}
			return over
		})
		if len(*sessions) == 0 {
			open.Clear(ctx)
		}
		return nil
	})

	count := func(views, clicks int64) func(*flow.Context, Event) error {
		return func(ctx *flow.Context, event Event) error {
			at := ctx.EventTime()
			if at.Before(ctx.Watermark()) {
				late.Emit(ctx, Late{event, ctx.Stream()})
				return nil
			}
			session := add(open.Mutate(ctx), Session{event.User, at, at, views, clicks}, params.Gap)
			timeout.Set(ctx, session.End.Add(params.Gap))
			return nil
		}
	}
	flow.NewInput[Event](job, viewStream).OnMessage(count(1, 0))
	flow.NewInput[Event](job, clickStream).OnMessage(count(0, 1))
	return nil
}

// add merges a session with those less than gap away from it, and returns the result.
func add(open *[]Session, s Session, gap time.Duration) Session {
	*open = slices.DeleteFunc(*open, func(other Session) bool {
		if s.Start.Sub(other.End) >= gap || other.Start.Sub(s.End) >= gap {
			return false
		}
		if other.Start.Before(s.Start) {
			s.Start = other.Start
		}
		if other.End.After(s.End) {
			s.End = other.End
		}
		s.Views += other.Views
		s.Clicks += other.Clicks
		return true
	})
	*open = append(*open, s)
	return s
}
