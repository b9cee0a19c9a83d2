// This program declares no source and no sink, so its config is a full one.
package main

import (
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
)

type line struct {
	Text string `yson:"text"`
}

type word struct {
	Word string `yson:"word"`
}

type total struct {
	Word  string `yson:"word"`
	Count int64  `yson:"count"`
}

func main() {
	server.Main(flow.Source("split", split), flow.Transform("count", count))
}

func split(job *flow.Job) error {
	words := flow.NewOutput[word](job, "words")
	flow.NewInput[line](job, "lines").OnMessage(func(ctx *flow.Context, in line) error {
		for text := range strings.FieldsSeq(in.Text) {
			words.Emit(ctx, word{text})
		}
		return nil
	})
	return nil
}

func count(job *flow.Job) error {
	seen := flow.NewState[int64](job, "seen")
	totals := flow.NewOutput[total](job, "totals")
	flow.NewInput[word](job, "words").OnMessage(func(ctx *flow.Context, in word) error {
		n := seen.Mutate(ctx)
		*n++
		totals.Emit(ctx, total{in.Word, *n})
		return nil
	})
	return nil
}
