package reference

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Commands are computations that do what each message tells them to.
var Commands = flow.Bundle(
	flow.Transform("tally", tally),
	flow.Transform("script", script),
	flow.Transform("suffix", suffix),
	flow.Transform("lookup", lookup),
	flow.ResourceClassOf(func() *Node { return new(Node) }),
)

type command struct {
	Op  string `yson:"op"`
	Arg string `yson:"arg"`
}

// duration reads the argument as a number of units. No argument means none.
func (c command) duration(unit time.Duration) (time.Duration, error) {
	if c.Arg == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(c.Arg)
	if err != nil {
		return 0, fmt.Errorf("the argument of %s: %w", c.Op, err)
	}
	return time.Duration(n) * unit, nil
}

type result struct {
	Value string `yson:"value"`
}

func tally(job *flow.Job) error {
	results := flow.NewOutput[result](job, "results")
	flow.NewInput[command](job, "commands").OnKey(func(ctx *flow.Context, commands []flow.Message[command]) error {
		args := make([]string, len(commands))
		for i, c := range commands {
			args[i] = c.Value.Arg
		}
		results.Emit(ctx, result{strings.Join(args, ",")})
		return nil
	})
	return nil
}

func suffix(job *flow.Job) error {
	results := flow.NewOutput[result](job, "results")
	flow.NewInput[command](job, "commands").OnMessage(func(ctx *flow.Context, c command) error {
		results.Emit(ctx, result{"plain"})
		results.Emit(ctx, result{"keyed"}, flow.WithIDSuffix(c.Arg))
		return nil
	})
	return nil
}

func lookup(job *flow.Job) error {
	nodes := flow.Use[*Node](job, "res")
	results := flow.NewOutput[result](job, "results")
	flow.NewInput[command](job, "commands").OnMessage(func(ctx *flow.Context, c command) error {
		node := nodes.Get(ctx)
		hold, err := c.duration(time.Millisecond)
		if err != nil {
			return err
		}
		time.Sleep(hold)
		results.Emit(ctx, result{node.Describe()})
		return nil
	})
	return nil
}
