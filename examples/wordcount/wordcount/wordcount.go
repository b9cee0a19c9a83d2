// Package wordcount splits lines into words, drops stop words, and counts the rest.
package wordcount

import (
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Pipeline reads the queue "lines" and writes the queue "totals".
var Pipeline = flow.Bundle(
	flow.FromQueue[Line]("lines"),
	flow.Source("split", split),
	flow.Transform("count", count),
	flow.ToQueue("totals"),
	flow.ResourceClass("StopWords", NewStopWords),
)

// Line is a row of the source queue.
type Line struct {
	Text string `yson:"text"`
}

// Word is a message from split to count.
type Word struct {
	Word string `yson:"word"`
}

// Total is how often a word has been seen so far.
type Total struct {
	Word  string `yson:"word"`
	Count int64  `yson:"count"`
}

func split(job *flow.Job) error {
	job.SetDeterministic() // Flow need not store the words: it can split a line again.
	words := flow.NewOutput[Word](job, "words")

	flow.NewInput[Line](job, "lines").OnMessage(func(ctx *flow.Context, in Line) error {
		for word := range strings.FieldsSeq(in.Text) {
			words.Emit(ctx, Word{word})
		}
		return nil
	})
	return nil
}

func count(job *flow.Job) error {
	flow.KeyBy[string](job, "word")
	seen := flow.NewState[int64](job, "seen")
	totals := flow.NewOutput[Total](job, "totals")
	stop := flow.Use[*StopWords](job, "stop_words")

	flow.NewInput[Word](job, "words").OnMessage(func(ctx *flow.Context, in Word) error {
		if stop.Get(ctx).Contains(in.Word) {
			return nil
		}
		n := seen.Mutate(ctx)
		*n++
		totals.Emit(ctx, Total{in.Word, *n})
		return nil
	})
	return nil
}
