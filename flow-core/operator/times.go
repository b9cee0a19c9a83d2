package operator

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const (
	second = int64(time.Second)
	// Flow's times lie from firstTime up to endOfTime, which is the latest that a timer can be due.
	firstTime = second
	endOfTime = 4102434000 * second
	// never is the time of the next work, if there is none.
	never = math.MaxInt64
)

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// nanosOf returns an error for a time that Flow cannot hold.
func nanosOf(what string, t time.Time) (int64, error) {
	if seconds := t.Unix(); seconds < firstTime/second || seconds >= endOfTime/second {
		return 0, fmt.Errorf("%s, %s, is not between 1970 and 2100: is it unset, or were milliseconds taken for seconds?", what, t.UTC().Format(time.RFC3339))
	}
	return t.UnixNano(), nil
}

// eventTime returns the time of the row. If that is unsound, it fails the handler and returns false.
func (c *common) eventTime(ctx *flow.Context) (int64, bool) {
	at, err := nanosOf("the row's time", ctx.EventTime())
	return at, !c.fail(ctx, err)
}

var errManyTimes = errors.New("a row was added with the context of several messages, which has only the earliest of their times; " +
	"use the row's own Message.Context, or ctx.At")

// rowTime is eventTime for a row that is added. With the time of another row, it would be misplaced in silence.
func (c *common) rowTime(ctx *flow.Context) (int64, bool) {
	if ctx.HasManyTimes() {
		return 0, !c.fail(ctx, errManyTimes)
	}
	return c.eventTime(ctx)
}

// admit is rowTime that also returns false for a row behind the watermark, and counts that as late.
func (c *common) admit(ctx *flow.Context) (int64, bool) {
	at, ok := c.rowTime(ctx)
	if ok && at < watermarkOf(ctx) {
		return at, c.countLate()
	}
	return at, ok
}

// countLate returns what Add does for a late row.
func (c *common) countLate() bool {
	c.late.Add(1)
	return false
}

// watermarkOf keeps an infinite watermark within Flow's times.
func watermarkOf(ctx *flow.Context) int64 {
	watermark := ctx.Watermark()
	switch seconds := watermark.Unix(); {
	case seconds < 0:
		return 0
	case seconds >= endOfTime/second:
		return endOfTime
	}
	return watermark.UnixNano()
}
