package reference

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// interpreter is the job of the script computation.
type interpreter struct {
	static struct {
		Label string `yson:"label"`
	}
	dynamic struct {
		Scale int64 `yson:"scale"`
	}
	stored  *flow.State[[]byte]
	alarm   *flow.Timer
	results *flow.Output[result]
}

func script(job *flow.Job) error {
	in := &interpreter{
		stored:  flow.NewState[[]byte](job, "raw"),
		alarm:   flow.NewTimer(job, "alarm").OnFire(func(*flow.Context, time.Time) error { return nil }),
		results: flow.NewOutput[result](job, "results"),
	}
	flow.NewInput[command](job).OnMessage(in.run)
	in.static.Label, in.dynamic.Scale = "none", 1
	return errors.Join(job.Parameters(&in.static), job.DynamicParameters(&in.dynamic))
}

func (in *interpreter) run(ctx *flow.Context, c command) error {
	say := func(text string) { in.results.Emit(ctx, result{text}) }
	switch c.Op {
	case "echo":
		say(c.Arg)
	case "put":
		in.stored.Set(ctx, []byte(c.Arg))
	case "clear":
		in.stored.Clear(ctx)
	case "get":
		if value, ok := in.stored.Get(ctx); ok {
			say(string(value))
		} else {
			say("none")
		}
	case "error", "panic":
		in.stored.Set(ctx, []byte("dirty"))
		say("dirty")
		if c.Op == "panic" {
			panic(c.Arg)
		}
		return errors.New(c.Arg)
	case "sleep":
		pause, err := c.duration(time.Millisecond)
		if err != nil {
			return err
		}
		time.Sleep(pause)
		say("slept")
	case "params":
		say(fmt.Sprintf("%s/%d", in.static.Label, in.dynamic.Scale))
	case "watermark":
		say(strconv.FormatInt(ctx.Watermark().Unix(), 10))
	case "timer":
		delay, err := c.duration(time.Second)
		if err != nil {
			return err
		}
		in.alarm.Set(ctx, ctx.EventTime().Add(delay))
	default:
		return fmt.Errorf("unknown op %q", c.Op)
	}
	return nil
}
