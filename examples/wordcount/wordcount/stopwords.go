package wordcount

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// StopWords is a resource: one set of words that all jobs of the process share.
type StopWords struct {
	// Batches go on reading the old set while Reconfigure builds the new one.
	set atomic.Pointer[map[string]bool]
}

// WordList is both the static and the dynamic parameters of StopWords.
type WordList struct {
	Words []string `yson:"words"`
}

// NewStopWords returns an empty set for Flow to load.
func NewStopWords() *StopWords { return new(StopWords) }

// Load joins the words of the spec and of the dynamic spec.
func (s *StopWords) Load(_ context.Context, rc *flow.ResourceContext[WordList, WordList]) error {
	set := map[string]bool{}
	for _, word := range slices.Concat(rc.Static.Words, rc.Dynamic.Words) {
		set[word] = true
	}
	s.set.Store(&set)
	return nil
}

// Reconfigure takes a changed dynamic spec.
func (s *StopWords) Reconfigure(ctx context.Context, rc *flow.ResourceContext[WordList, WordList]) error {
	return s.Load(ctx, rc)
}

// Unload has nothing to close.
func (s *StopWords) Unload(context.Context) error { return nil }

// Contains reports whether a word, exactly as spelled, is a stop word.
func (s *StopWords) Contains(word string) bool { return (*s.set.Load())[word] }
