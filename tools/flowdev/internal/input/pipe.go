package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

// The head of a pipe is what arrives before it has this size or falls silent for this long.
const (
	headSize    = 4 << 20
	headSilence = 200 * time.Millisecond
)

// errMoreToCome ends the preview of a pipe that is still open.
var errMoreToCome = errors.New("more data is to come")

// pipe reads data that comes only once. It keeps the head for a preview, and its reads can be cancelled.
type pipe struct {
	head   []byte
	ended  bool // within the head
	unread []byte
	chunks chan []byte
	err    error // set before chunks is closed
	done   <-chan struct{}
	cause  func() error
	stop   func()
}

func newPipe(ctx context.Context, r io.Reader) (*pipe, error) {
	ctx, stop := context.WithCancel(ctx)
	p := &pipe{chunks: make(chan []byte), done: ctx.Done(), stop: stop, cause: func() error { return context.Cause(ctx) }}
	go p.pump(r)

	var silence <-chan time.Time
	for len(p.head) < headSize {
		select {
		case chunk, open := <-p.chunks:
			if !open {
				p.ended = true
				return p, nil
			}
			p.head = append(p.head, chunk...)
			// Silence counts only after a whole line, since a format cannot be told from less.
			if silence != nil || bytes.ContainsAny(bytes.TrimLeft(p.head, " \t\r\n"), "\n;") {
				silence = time.After(headSilence)
			}
		case <-silence:
			return p, nil
		case <-p.done:
			return p, p.cause()
		}
	}
	return p, nil
}

func (p *pipe) pump(r io.Reader) {
	buffer := make([]byte, 64<<10)
	for p.err == nil {
		var n int
		n, p.err = r.Read(buffer)
		if n > 0 {
			select {
			case p.chunks <- bytes.Clone(buffer[:n]):
			case <-p.done:
				return
			}
		}
	}
	close(p.chunks)
}

func (p *pipe) preview() io.Reader {
	if p.ended {
		return bytes.NewReader(p.head)
	}
	return io.MultiReader(bytes.NewReader(p.head), moreToCome{})
}

// Read returns what follows the head.
func (p *pipe) Read(dst []byte) (int, error) {
	if len(p.unread) == 0 {
		var open bool
		select {
		case p.unread, open = <-p.chunks:
			if !open {
				return 0, p.err
			}
		case <-p.done:
			return 0, p.cause()
		}
	}
	n := copy(dst, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

type moreToCome struct{}

func (moreToCome) Read([]byte) (int, error) { return 0, errMoreToCome }
