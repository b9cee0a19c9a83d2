package moderate

import (
	"context"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// NewFilterClass provides the resource class. Its factory closes over the injected singleton, and
// makes a new Filter each time, because Flow loads and unloads each instance on its own.
func NewFilterClass(library *Library) flow.Component {
	return flow.ResourceClass("Filter", func() *Filter { return NewFilter(library) })
}

// Filter is a resource that masks the banned words of one language.
type Filter struct {
	library *Library
	banned  map[string]bool
}

// FilterParameters are the static parameters of a [Filter].
type FilterParameters struct {
	Language string `yson:"language"`
}

// NewFilter returns a filter for Flow to load.
func NewFilter(library *Library) *Filter { return &Filter{library, map[string]bool{}} }

// Load takes the language's words from the library.
func (f *Filter) Load(_ context.Context, rc *flow.ResourceContext[FilterParameters, struct{}]) error {
	words, err := f.library.Words(rc.Static.Language)
	for _, word := range words {
		f.banned[word] = true
	}
	return err
}

// Unload leaves the library alone, since that belongs to the application.
func (f *Filter) Unload(context.Context) error { return nil }

var wordPattern = regexp.MustCompile(`\pL+`)

// Mask replaces each banned word with stars.
func (f *Filter) Mask(text string) string {
	return wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if f.banned[strings.ToLower(word)] {
			return strings.Repeat("*", utf8.RuneCountInString(word))
		}
		return word
	})
}
