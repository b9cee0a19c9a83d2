package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Resolve finds what a name stands for among known names: itself, or else the one that is the name
// after a computation's id, as "counter/state" is for "state" and for "/state", or else the source
// of a derived reader, as "read_orders/queue" is for "orders". If there is not exactly
// one match, it returns them all with an error, in which kind says what the names are of.
func Resolve(kind, name string, known []string) (matches []string, err error) {
	known = slices.Sorted(slices.Values(known))
	var exact, spellings []string
	for _, full := range known {
		_, short, _ := strings.Cut(full, "/")
		if full == name {
			exact = append(exact, full)
		} else if short != "" && short == strings.TrimPrefix(name, "/") {
			matches = append(matches, full)
		}
		spellings = append(spellings, full, short)
	}
	if exact != nil {
		matches = exact
	} else if matches == nil || isReadersOwnName(name, known) {
		matches = slices.DeleteFunc(slices.Clone(known), func(full string) bool { return !strings.HasPrefix(full, spec.ReaderOf(name)+"/") })
	}
	switch len(matches) {
	case 0:
		err = fmt.Errorf("no %s is named %q among %q%s", kind, name, known, suggest.Hint(name, spellings))
	case 1:
	default:
		err = fmt.Errorf("more than one %s is named %q; write one of %q", kind, name, matches)
	}
	return matches, err
}

// isReadersOwnName reports whether a declared source has one of the names that derived readers give to
// theirs. It would otherwise be taken for the source of another reader.
func isReadersOwnName(name string, known []string) bool {
	own := []string{"queue", "table", "source"}
	return slices.Contains(own, name) && slices.ContainsFunc(own, func(source string) bool {
		return source != name && slices.Contains(known, spec.ReaderOf(name)+"/"+source)
	})
}

// find resolves a name among the streams of one kind.
func (w *Worker) find(kind, name string, isOfKind func(*stream) bool) (*stream, error) {
	if s := w.byName[name]; s != nil && isOfKind(s) {
		return s, nil
	}
	var known []string
	for _, s := range w.streams {
		if isOfKind(s) {
			known = append(known, s.name)
		}
	}
	matches, err := Resolve(kind, name, known)
	if err != nil {
		return nil, err
	}
	return w.byName[matches[0]], nil
}
