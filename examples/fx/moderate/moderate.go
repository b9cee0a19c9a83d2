// Package moderate masks banned words in comments. It is plain constructors, and knows nothing of
// the container that calls them.
package moderate

import "github.com/flowgo/flowgo/flow-core/flow"

// Comment is a row of the source queue, and of the output.
type Comment struct {
	Text string `yson:"text"`
}

// NewPipeline provides the computation with its two queues.
func NewPipeline() flow.Component {
	return flow.Bundle(
		flow.FromQueue[Comment]("comments"),
		flow.Source("moderate", moderate),
		flow.ToQueue("clean"),
	)
}

// moderate passes each comment through two filters. They are of one class, and the config gives each its language.
func moderate(job *flow.Job) error {
	english, german := flow.Use[*Filter](job, "english"), flow.Use[*Filter](job, "german")
	clean := flow.NewOutput[Comment](job, "clean")

	flow.NewInput[Comment](job, "comments").OnMessage(func(ctx *flow.Context, in Comment) error {
		clean.Emit(ctx, Comment{german.Get(ctx).Mask(english.Get(ctx).Mask(in.Text))})
		return nil
	})
	return nil
}
