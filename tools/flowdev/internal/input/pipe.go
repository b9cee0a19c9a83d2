package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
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
	head  []byte
	ended bool // within the head
	// copied delivers the data. Unlike a file, it always takes a deadline, and closing it ends a read.
	copied net.Conn
	// ctx ends with the data. Its cause is io.EOF, the error of a read, or that of a cancellation.
	ctx  context.Context
	stop context.CancelCauseFunc
}

func newPipe(ctx context.Context, r io.Reader) (*pipe, error) {
	copied, writer := net.Pipe()
	p := &pipe{copied: copied}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	context.AfterFunc(p.ctx, func() { _ = writer.Close() })
	go func() {
		_, err := io.Copy(writer, r)
		p.stop(cmp.Or(err, io.EOF))
	}()
	p.readHead()
	return p, context.Cause(ctx)
}

// readHead ignores the errors of deadlines, which fail only once the data has ended.
func (p *pipe) readHead() {
	buffer := make([]byte, 64<<10)
	for len(p.head) < headSize {
		n, err := p.Read(buffer)
		if err != nil {
			p.ended = !errors.Is(err, os.ErrDeadlineExceeded)
			break
		}
		p.head = append(p.head, buffer[:n]...)
		// Silence counts only after a whole line, since a format cannot be told from less.
		if bytes.ContainsAny(bytes.TrimLeft(p.head, " \t\r\n"), "\n;") {
			_ = p.copied.SetReadDeadline(time.Now().Add(headSilence))
		}
	}
	_ = p.copied.SetReadDeadline(time.Time{})
}

func (p *pipe) preview() io.Reader {
	if p.ended {
		return bytes.NewReader(p.head)
	}
	return io.MultiReader(bytes.NewReader(p.head), moreToCome{})
}

// Read returns what follows the head.
func (p *pipe) Read(dst []byte) (int, error) {
	n, err := p.copied.Read(dst)
	if errors.Is(err, io.EOF) {
		err = context.Cause(p.ctx)
	}
	return n, err
}

type moreToCome struct{}

func (moreToCome) Read([]byte) (int, error) { return 0, errMoreToCome }
