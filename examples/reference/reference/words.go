// Package reference holds small computations that together use each feature of the SDK.
package reference

import (
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Words splits lines into words and counts them.
var Words = flow.Bundle(flow.Source("split", split), flow.Transform("count", count))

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

type counter struct {
	Count int64 `yson:"count"`
}

func split(job *flow.Job) error {
	words := flow.NewOutput[word](job, "words")
	flow.NewInput[line](job).OnMessage(func(ctx *flow.Context, in line) error {
		for text := range strings.FieldsSeq(in.Text) {
			if strings.HasPrefix(text, "#") {
				words.Emit(ctx, word{text}, flow.Undistributed())
			} else {
				words.Emit(ctx, word{text})
			}
		}
		return nil
	})
	return nil
}

func count(job *flow.Job) error {
	counters := flow.NewState[counter](job, "count")
	totals := flow.NewOutput[total](job, "totals")
	flow.NewInput[word](job, "words").OnMessage(func(ctx *flow.Context, in word) error {
		c := counters.Mutate(ctx)
		c.Count++
		totals.Emit(ctx, total{in.Word, c.Count})
		return nil
	})
	return nil
}
