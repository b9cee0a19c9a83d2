// Package refdata is for users: it keeps reference data, such as rules or rates, in memory and fresh.
//
// [Class] and [BinaryClass] read a file or a URL, and [ClassFrom] asks another resource, such as a
// database. A computation declares the data with [Use], and a test replaces it with [Fixed].
//
// The data is loaded before the first batch. It is then refreshed in the background: on a period, on a
// change of its dynamic parameters, and on a new revision. A refresh that fails keeps the last good data.
//
// # Parameters
//
// The static ones are for a file or a URL, of which exactly one is given:
//
//	file         a path, absolute or from the companion's working directory
//	url          an http or https URL; main needs flowhttp.Module
//	token_env    the environment variable with a bearer token for the URL
//	max_size     the most that is read; 256Mi by default
//	allow_empty  takes content that is empty, which is otherwise an error
//
// The dynamic ones are for every class:
//
//	period   the time between refreshes; 1m by default
//	timeout  the time that one refresh may take; 30s by default
//	max_age  fails batches once the last good refresh is this old; by default there is no limit
//	version  any text: change it to refresh now
//
// # How the parts fit
//
// A source (source.go) fetches the data, from a file (file.go), a URL (url.go) or a dependency. The
// resource (resource.go) publishes each result as an immutable snapshot behind one atomic pointer, and
// refresh.go has the goroutine that replaces it.
package refdata

import (
	"context"
	"errors"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// ErrTooOld is matched by the error of [Data.Get] when the data is older than max_age.
var ErrTooOld = errors.New("the reference data is too old")

// Data is reference data of the type T. A resource that depends on it asks [flow.Dependency] for this type.
type Data[T any] interface {
	// Get returns the data, which is shared and must not be changed. With a handler's context, or one
	// derived from it, every call of a batch gets the same answer.
	//
	// It fails only if the data is older than max_age. Return that error: it is temporary, so the batch is retried.
	Get(ctx context.Context) (T, error)
}

// Class declares reference data that is parsed from a text file or from a URL. parse may be [JSON],
// [YSON] or your own. It gets UTF-8 without a byte-order mark, with "\n" between lines, however the
// text was saved. It runs only when the content has changed.
//
// For every class, data that is a [flow.Validator] must also pass that check.
func Class[T any](name string, parse func(text []byte) (T, error)) flow.Component {
	return contentClass(name, plainText, parse)
}

// BinaryClass is [Class] for content that is no text. parse gets the bytes as they are.
func BinaryClass[T any](name string, parse func(data []byte) (T, error)) flow.Component {
	return contentClass(name, func(data []byte) ([]byte, error) { return data, nil }, parse)
}

// ClassFrom declares reference data that is loaded through the resource with this alias, such as a
// database. D is that resource's type, or an interface that it implements. load should return soon after ctx ends.
func ClassFrom[T, D any](name, alias string, load func(ctx context.Context, dependency D) (T, error)) flow.Component {
	open := func(rc *flow.ResourceContext[struct{}, settings]) (source[T], error) {
		dependency, err := flow.Dependency[D](rc, alias)
		return func(ctx context.Context, _ *snapshot[T]) (*snapshot[T], error) {
			data, err := load(ctx, dependency)
			return &snapshot[T]{data: data}, err
		}, err
	}
	return flow.ResourceClass(name, func() *resource[T, struct{}] { return &resource[T, struct{}]{open: open} }, flow.Needs(alias))
}

type revisionKey struct{}

// Revision returns the revision that a load function of [ClassFrom] should fetch, given that function's
// context. It is nil unless the resource's spec has file_providers.
func Revision(ctx context.Context) *flow.Revision {
	revision, _ := ctx.Value(revisionKey{}).(*flow.Revision)
	return revision
}

// Use declares that the job reads the reference data with this id or alias, as [flow.Use] does.
func Use[T any](job *flow.Job, alias string) Data[T] {
	return binding[T]{flow.Use[Data[T]](job, alias)}
}

type binding[T any] struct{ resource *flow.Binding[Data[T]] }

func (b binding[T]) Get(ctx context.Context) (T, error) { return b.resource.Get(ctx).Get(ctx) }

// Fixed returns data that never changes or ages, for flowtest.Fake.
func Fixed[T any](data T) Data[T] { return fixed[T]{data} }

type fixed[T any] struct{ data T }

func (f fixed[T]) Get(context.Context) (T, error) { return f.data, nil }
