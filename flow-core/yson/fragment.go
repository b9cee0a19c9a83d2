package yson

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// MaxItemSize is how many bytes one item of a streamed fragment may take: room for the largest
// row of YTsaurus with every byte escaped.
const MaxItemSize = 80 << 20

const fragmentBuffer = 64 << 10

// FragmentReader streams a list fragment, `{a=1};{a=2};`, holding one item at a time. It skips a
// byte-order mark at the start.
type FragmentReader struct {
	source  io.Reader
	limit   int
	buffer  []byte
	pending []byte   // the unread part of buffer
	origin  Position // of pending
	trees   treeBuilder

	sourceErr error // what source said after the bytes in buffer
	err       error
}

// NewFragmentReader returns a reader of the items in source.
func NewFragmentReader(source io.Reader) *FragmentReader {
	return &FragmentReader{
		source: source,
		limit:  MaxItemSize,
		origin: Position{Line: 1, Column: 1},
		trees:  treeBuilder{arena: new(raw.Arena)},
	}
}

// Next returns the next item, as [Parse] would, with positions counted from the start of the
// stream. After the last item it returns io.EOF. An error repeats on every later call.
func (f *FragmentReader) Next() (*Node, error) {
	for f.err == nil {
		if f.origin.Offset == 0 && bytes.HasPrefix(f.pending, byteOrderMark) {
			f.pending, f.origin.Offset = f.pending[len(byteOrderMark):], len(byteOrderMark)
		}
		r := Reader{data: f.pending, origin: f.origin}
		item := f.parseItem(&r)
		atEnd := errors.Is(f.sourceErr, io.EOF)
		halfMark := f.origin.Offset == 0 && bytes.HasPrefix(byteOrderMark, f.pending)
		switch {
		case r.err == nil && r.peek() == ';':
			f.consume(&r, r.pos+1)
			return item, nil
		case r.err != nil && (atEnd || !r.truncated && !halfMark):
			f.err = r.err
		case atEnd && item != nil:
			f.consume(&r, r.pos)
			return item, nil
		case f.sourceErr != nil:
			f.err = f.sourceErr
		default:
			f.fill()
		}
	}
	return nil, f.err
}

// parseItem reads an item up to its separator. It returns nil if only white space is pending.
func (f *FragmentReader) parseItem(r *Reader) *Node {
	if r.peek() == endOfInput {
		f.consume(r, r.pos)
		return nil
	}
	item := f.trees.node(r)
	if c := r.peek(); c != ';' && c != endOfInput {
		r.expected("';' or the end of the input")
	}
	return item
}

func (f *FragmentReader) consume(r *Reader, size int) {
	f.origin, f.pending = r.position(size), f.pending[size:]
}

// fill reads more. An unfinished item is parsed again from its start, so a large one waits until
// it has doubled, which keeps the work linear.
func (f *FragmentReader) fill() {
	have := len(f.pending)
	if have > f.limit {
		f.err = &SyntaxError{Pos: f.origin, Message: fmt.Sprintf("an item is larger than the limit of %d bytes", f.limit)}
		return
	}
	want := have + 1
	if have >= fragmentBuffer {
		want = min(2*have, f.limit+1)
	}
	if len(f.buffer) < want {
		f.buffer = make([]byte, max(want, fragmentBuffer))
	}
	copy(f.buffer, f.pending)
	for have < want && f.sourceErr == nil {
		var n int
		n, f.sourceErr = f.source.Read(f.buffer[have:])
		have += n
	}
	f.pending = f.buffer[:have]
}
