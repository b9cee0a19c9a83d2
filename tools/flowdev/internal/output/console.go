// Package output writes results: a [Stream] takes lines for a reader that may stall, and a [Console] takes
// messages and a line of progress.
package output

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Console is where messages go. On a terminal it keeps one line of progress below them.
// It is safe for concurrent use.
type Console struct {
	out io.Writer

	mu      sync.Mutex
	showing bool // a line of progress
	midLine bool // The last message has not ended its line, so progress must wait.
}

// NewConsole returns a Console that writes to out.
func NewConsole(out io.Writer) *Console { return &Console{out: out} }

// terminalWidth returns 0 for a stream that cannot redraw a line.
func terminalWidth(stream io.Writer) int {
	const usualWidth = 80
	file, ok := stream.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return cmp.Or(width, usualWidth)
}

// Printf writes a message as a line.
func (c *Console) Printf(format string, args ...any) { _, _ = fmt.Fprintf(c, format+"\n", args...) }

// Write writes a message.
func (c *Console) Write(text []byte) (int, error) { return c.writeTo(c.out, text) }

// Beside returns a writer of whole lines to another stream. On a terminal it keeps clear of the progress, and does [Escape].
func (c *Console) Beside(out io.Writer) io.Writer {
	if terminalWidth(out) > 0 {
		return beside{c, out}
	}
	return out
}

type beside struct {
	console *Console
	out     io.Writer
}

func (b beside) Write(lines []byte) (int, error) {
	if _, err := b.console.writeTo(b.out, Escape(lines)); err != nil {
		return 0, err
	}
	return len(lines), nil
}

func (c *Console) writeTo(out io.Writer, text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if len(text) > 0 {
		c.midLine = text[len(text)-1] != '\n'
	}
	return out.Write(text)
}

// Progress replaces the line of progress; the empty text removes it. Off a terminal it does nothing.
func (c *Console) Progress(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if width := terminalWidth(c.out); width > 0 && text != "" && !c.midLine {
		// The cursor goes back, so that another program on the terminal starts its line at the margin.
		_, _ = fmt.Fprintf(c.out, "%.*s\r", width-1, text)
		c.showing = true
	}
}

func (c *Console) erase() {
	if c.showing {
		_, _ = io.WriteString(c.out, "\x1b[K")
		c.showing = false
	}
}

// Warnf prints a line that starts with "warning:".
func (c *Console) Warnf(format string, args ...any) { c.Printf("warning: "+format, args...) }
