package jobs

import (
	"context"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

const (
	// horizonKey is the header in which the embedded worker gives its horizon, once the input has ended.
	horizonKey = "flowgo-horizon"
	// stoppedAlarms is the counter of the tally for what has gone beyond that.
	stoppedAlarms = "stopped_alarms"
)

// withHorizon passes the horizon on to the handlers, if the worker has sent one. A real worker never does.
func (j *job) withHorizon(ctx context.Context, headers driver.Metadata) context.Context {
	if headers == nil {
		return ctx
	}
	text := headers(horizonKey)
	if text == "" {
		return ctx
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		return ctx
	}
	return context.WithValue(ctx, driver.HorizonKey{}, driver.Horizon{Length: length, Stopped: func() { j.host.Tally(stoppedAlarms) }})
}
