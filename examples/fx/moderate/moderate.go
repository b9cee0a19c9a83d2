// Package moderate masks banned words in comments. It is plain constructors, and knows nothing of
// the container that calls them.
package moderate

import "github.com/flowgo/flowgo/flow-core/flow"

// Comment is a row of the source queue, and of the output.
type Comment struct {
	Text string `yson:"text"`
}

// NewComputation provides the computation, which passes each comment through two filters.
func NewComputation() flow.Component {
	return flow.Source("moderate", func(job *flow.Job) error {
		english, german := flow.Use[*Filter](job, "english"), flow.Use[*Filter](job, "german")
		clean := flow.NewOutput[Comment](job, "clean")

		flow.NewInput[Comment](job, "comments").OnMessage(func(ctx *flow.Context, in Comment) error {
			clean.Emit(ctx, Comment{german.Get(ctx).Mask(english.Get(ctx).Mask(in.Text))})
			return nil
		})
		return nil
	})
}
