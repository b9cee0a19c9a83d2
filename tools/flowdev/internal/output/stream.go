package output

import (
	"cmp"
	"context"
	"errors"
	"io"
	"syscall"
	"time"
)

const bufferSize = 64 << 10

// ErrReaderLeft reports that the reader of a stream, such as head, has seen enough and closed it.
var ErrReaderLeft = errors.New("the output was closed")

// Optional returns a writer that drops what comes after its reader has left, for a run that has more to do than to print.
func Optional(out io.Writer) io.Writer { return optional{out} }

type optional struct{ out io.Writer }

func (o optional) Write(text []byte) (int, error) {
	n, err := o.out.Write(text)
	if errors.Is(err, syscall.EPIPE) {
		return len(text), nil
	}
	return n, err
}

// patience is how long an interrupted write may take to finish its last line.
const patience = time.Second

// Stream buffers whole lines for a reader that may stall, such as a pager. Unlike a plain write,
// its writes give up when the context ends.
type Stream struct {
	ctx    context.Context //nolint:containedctx // io.Writer has no place for it.
	out    io.Writer
	buffer []byte
	err    error
}

// NewStream returns a Stream that writes to out.
func NewStream(ctx context.Context, out io.Writer) *Stream { return &Stream{ctx: ctx, out: out} }

// Write takes whole lines, and never passes on a part of them.
func (s *Stream) Write(lines []byte) (int, error) {
	s.buffer = append(s.buffer, lines...)
	if len(s.buffer) >= bufferSize {
		return len(lines), s.Flush()
	}
	return len(lines), s.err
}

// Flush passes on what is buffered.
func (s *Stream) Flush() error {
	if s.err != nil || len(s.buffer) == 0 {
		return s.err
	}
	written := make(chan error, 1)
	go func(lines []byte) {
		_, err := s.out.Write(lines)
		if errors.Is(err, syscall.EPIPE) {
			err = ErrReaderLeft
		}
		written <- err
	}(s.buffer)
	select {
	case s.err = <-written:
		s.buffer = s.buffer[:0]
	case <-s.ctx.Done():
		select {
		case s.err = <-written:
		case <-time.After(patience):
		}
		s.buffer, s.err = nil, cmp.Or(s.err, context.Cause(s.ctx))
	}
	return s.err
}
