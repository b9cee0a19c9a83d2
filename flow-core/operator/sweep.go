package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// sweepPrefix starts the name of an operator's key visitor. The cluster stores that name.
const sweepPrefix = "flowgo_sweep_"

// A pass reads all of a state, so it is not worth making more often than this, nor less often.
const (
	shortestSweep = time.Minute
	longestSweep  = 24 * time.Hour
)

// sweep has what has expired deleted from keys that get no more rows. Each operator has a visitor of
// its own, so that a short lifetime does not have the keys of a long one visited again and again.
func (c *common) sweep(t tidier, lifetime time.Duration) {
	period := min(max(lifetime, shortestSweep), longestSweep)
	flow.NewVisitor(c.job, sweepPrefix+c.name, period).Only(c.name).OnVisit(func(ctx *flow.Context) error {
		t.tidy(ctx, c.agenda.settled(ctx))
		return nil
	})
	c.agenda.tidiers = append(c.agenda.tidiers, t)
}
