package refdata

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// snapshot is one version of the data. It does not change once it is published.
type snapshot[T any] struct {
	data T
	// digest and etag tell whether a file or a URL still has this version.
	digest [sha256.Size]byte
	etag   string
	// unchanged says that data is that of the snapshot before.
	unchanged bool
	// refreshed is when the source last gave this version.
	refreshed time.Time
}

// source returns a new snapshot, given the one in service. That is nil at first.
type source[T any] func(ctx context.Context, last *snapshot[T]) (*snapshot[T], error)

// content is what a file or a URL holds.
type content struct {
	data []byte
	etag string
	// notModified says that the known etag still holds, so that there is no data.
	notModified bool
}

// reader fetches content. etag is that of the content in service, or empty.
type reader func(ctx context.Context, etag string) (content, error)

// contentSource is the source for a file or a URL.
type contentSource[T any] struct {
	location
	read   reader
	decode func([]byte) ([]byte, error)
	parse  func([]byte) (T, error)
}

func contentClass[T any](name string, decode func([]byte) ([]byte, error), parse func([]byte) (T, error)) flow.Component {
	open := func(rc *flow.ResourceContext[location, settings]) (_ source[T], err error) {
		s := &contentSource[T]{location: rc.Static, read: rc.Static.readFile, decode: decode, parse: parse}
		if s.URL != "" {
			s.read, err = urlReader(rc)
		}
		return s.fetch, err
	}
	return flow.ResourceClass(name, func() *resource[T, location] { return &resource[T, location]{open: open} })
}

func (s *contentSource[T]) fetch(ctx context.Context, last *snapshot[T]) (*snapshot[T], error) {
	known := cmp.Or(last, &snapshot[T]{})
	got, err := s.read(ctx, known.etag)
	if err != nil {
		return nil, err
	}
	next := &snapshot[T]{digest: known.digest, etag: got.etag}
	if !got.notModified {
		next.digest = sha256.Sum256(got.data)
	}
	if next.digest == known.digest {
		next.data, next.unchanged = known.data, true
		return next, nil
	}
	next.data, err = s.interpret(got.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name(), err)
	}
	return next, nil
}

func (s *contentSource[T]) interpret(data []byte) (none T, err error) {
	data, err = s.decode(data)
	if err != nil {
		return none, err
	}
	// A writer empties a file before it fills it, and most parsers would take that for a list of nothing.
	if !s.AllowEmpty && len(bytes.TrimSpace(data)) == 0 {
		return none, errors.New("it is empty; if that is meant, set allow_empty")
	}
	return s.parse(data)
}

// name is for errors. It leaves out the parts of a URL that may be secret.
func (l location) name() string { return cmp.Or(l.File, publicURL(l.URL)) }

// readAll reads content of the announced size, which is negative if it is not known.
func (l location) readAll(r io.Reader, size int64) ([]byte, error) {
	limit := int64(l.MaxSize)
	var data bytes.Buffer
	if size <= limit {
		data.Grow(int(max(size, 0)) + bytes.MinRead)
		var err error
		size, err = data.ReadFrom(io.LimitReader(r, max(limit, limit+1)))
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", l.name(), err)
		}
	}
	if size > limit {
		return nil, fmt.Errorf("%s is larger than the max_size of %d bytes", l.name(), limit)
	}
	return data.Bytes(), nil
}
