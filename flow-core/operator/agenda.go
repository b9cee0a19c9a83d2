package operator

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Flow cannot cancel a timer, limits their number, and lets each hold the watermark at its event time.
// So all operators of a job share one timer stream, and a key sets a timer only when its earliest work
// moves before all the timers that it has. A timer that fires does all the key's work that the
// watermark has passed, in order of time, and sets the next. Work at time t is ripe once the watermark
// is past t. Its timer is due at the next whole second, and has the second before as its event time.

const (
	// agendaName is that of the timer stream, and agendaStateName that of the state. The cluster stores both.
	agendaName      = "flowgo_agenda"
	agendaStateName = "flowgo_timers"
	// exactTimers is how many timers a key may have before further ones are set early.
	exactTimers = 3
	// maxStalls is more callbacks for one instant than a key's state has room for.
	maxStalls = 2 << 20
)

// worker is an operator that waits for the watermark.
type worker interface {
	// earliest returns the time of the key's earliest work, or never.
	earliest(ctx *flow.Context) int64
	// work takes the work for that time out of the state and calls back, unless it has moved or gone.
	// It returns the time of the next work, as that stood before the callback.
	work(ctx *flow.Context, at int64) (next int64, err error)
}

// tidier is an operator that can delete what the watermark has made needless.
type tidier interface {
	// tidy returns a time past which it must be called again, or never.
	tidy(ctx *flow.Context, watermark int64) int64
}

// rank orders the work of one instant, so that what usually feeds an operator runs before it.
type rank struct {
	kind       int
	step, size time.Duration
}

// The kinds of rank.
const (
	rowsFirst = iota
	thenAlarms
	thenWindows
)

type rankedWorker struct {
	worker
	rank
}

// agenda is the one timer stream of a job's operators. It declares nothing until it has a worker.
type agenda struct {
	timer   *flow.Timer
	state   store[agendaState]
	workers []rankedWorker
	tidiers []tidier
}

// agendaState lists the timers that a key has pending.
type agendaState struct {
	header
	// Due is the second at which the earliest is due, or 0.
	Due int64 `yson:"due"`
	// Later has the seconds of the others, in order, as little-endian uint32s. As a string it keeps the
	// type flat, which the runtime need not watch for changes.
	Later string `yson:"later,omitempty"`
	// Full has the names of the windows that take no more rows of the key, with spaces between. See growth.go.
	Full string `yson:"full,omitempty"`
	// Running is set while callbacks run, and Scheduled when one has made work. Neither outlasts a call.
	Running   bool `yson:"-"`
	Scheduled bool `yson:"-"`
}

const dueSize = 4

func (s *agendaState) push(due int64) {
	if s.Due != 0 {
		s.Later = string(binary.LittleEndian.AppendUint32(nil, uint32(s.Due))) + s.Later
	}
	s.Due = due
}

func (s *agendaState) pop() {
	s.Due = 0
	if len(s.Later) >= dueSize {
		s.Due = int64(binary.LittleEndian.Uint32([]byte(s.Later[:dueSize])))
		s.Later = s.Later[dueSize:]
	}
}

func agendaOf(job *flow.Job) *agenda {
	return flow.Shared(job, func() *agenda { return new(agenda) })
}

func (a *agenda) addWorker(job *flow.Job, w worker, r rank) {
	if a.timer == nil {
		a.timer = flow.NewTimer(job, agendaName).SetClock(flow.EventClock).OnFire(a.fire)
		a.state = newStore[agendaState](&common{job: job, name: agendaStateName, label: "the operators' timers"})
	}
	// Among equals the later one goes first, since a callback can only name what was declared before it.
	a.workers = slices.Insert(a.workers, 0, rankedWorker{w, r})
	slices.SortStableFunc(a.workers, func(x, y rankedWorker) int {
		return cmp.Or(cmp.Compare(x.kind, y.kind), cmp.Compare(x.step, y.step), cmp.Compare(x.size, y.size))
	})
}

// schedule sees to it that a timer fires once the watermark is past this time.
func (a *agenda) schedule(ctx *flow.Context, at int64) {
	pending, _ := a.state.read(ctx)
	due := at/second + 1
	if pending.Running {
		a.state.Mutate(ctx).Scheduled = true
	} else if pending.Due == 0 || due < pending.Due {
		a.setTimer(ctx, a.state.edit(ctx), due)
	}
}

func (a *agenda) setTimer(ctx *flow.Context, pending *agendaState, due int64) {
	if len(pending.Later) >= (exactTimers-1)*dueSize {
		// Rows in reverse order would each set a timer. An early one serves many, and costs only a firing.
		soonest := max(watermarkOf(ctx), firstTime)/second + 1
		due = min(due, soonest+(due-soonest)/8)
	}
	pending.push(due)
	a.timer.Set(ctx, time.Unix(due, 0), flow.WithEventTime(time.Unix(due-1, 0)))
}

// settled returns the time before which nothing more can happen to the key. That may be behind the
// watermark, because messages and visits run before the timers that are due.
func (a *agenda) settled(ctx *flow.Context) int64 {
	watermark := watermarkOf(ctx)
	if a.timer == nil {
		return watermark
	}
	pending, _ := a.state.read(ctx)
	if pending.Due == 0 {
		return watermark
	}
	return min(watermark, (pending.Due-1)*second)
}

func (a *agenda) fire(ctx *flow.Context, due time.Time) error {
	pending := a.state.edit(ctx)
	for pending.Due != 0 && pending.Due <= due.Unix() {
		pending.pop()
	}
	watermark := max(watermarkOf(ctx), due.UnixNano())
	next, err := a.run(ctx, pending, watermark)
	if err != nil {
		return err
	}
	for _, t := range a.tidiers {
		next = min(next, t.tidy(ctx, watermark))
	}
	switch due := next/second + 1; {
	case next == never && pending.Due == 0:
		a.state.Clear(ctx)
	case pending.Due == 0 || due < pending.Due:
		a.setTimer(ctx, pending, due)
	}
	return nil
}

// catchUp does the key's ripe work now. Its timer still fires, and sets the next one.
func (a *agenda) catchUp(ctx *flow.Context) error {
	if _, hasWork := a.state.read(ctx); !hasWork {
		return nil
	}
	_, err := a.run(ctx, a.state.Mutate(ctx), watermarkOf(ctx))
	return err
}

// run does the key's work before the watermark, and returns the time of what is left.
func (a *agenda) run(ctx *flow.Context, pending *agendaState, watermark int64) (int64, error) {
	// A callback's late row can bring a second run inside the first.
	defer func(nested bool) { pending.Running, pending.Scheduled = nested, nested }(pending.Running)
	pending.Running, pending.Scheduled = true, true

	next := make([]int64, 0, 8) // for each worker
	var progress loopGuard
	for {
		if pending.Scheduled {
			next, pending.Scheduled = next[:0], false
			for i := range a.workers {
				next = append(next, a.workers[i].earliest(ctx))
			}
		}
		at := slices.Min(next)
		if at >= watermark {
			return at, nil
		}
		err := progress.step(ctx, at)
		if i := slices.Index(next, at); err == nil {
			next[i], err = a.workers[i].work(ctx, at)
		}
		if err != nil {
			return 0, err
		}
	}
}

// loopGuard ends a run whose callbacks would keep it going for ever.
type loopGuard struct {
	latest        int64
	steps, stalls int
}

func (g *loopGuard) step(ctx *flow.Context, at int64) error {
	g.steps++
	g.stalls++
	switch {
	case g.steps%1024 == 0 && ctx.Err() != nil:
		return ctx.Err()
	case at > g.latest:
		g.latest, g.stalls = at, 0
	case g.stalls > maxStalls:
		return fmt.Errorf("the operators' callbacks keep making work for %s; an alarm that sets itself needs a later time", timeOf(at).Format(time.RFC3339Nano))
	}
	return nil
}
