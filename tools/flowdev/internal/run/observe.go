package run

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/trace"
)

// observers are those who watch a run. The worker does nothing for them unless there are some.
type observers struct {
	onBatch []func(*worker.Batch) error
	tracer  *trace.Tracer
	taps    map[string]*tap
}

// observe adds a function that gets every batch. It must be called before the worker is made.
func (r *runner) observe(onBatch func(*worker.Batch) error) {
	r.observers.onBatch = append(r.observers.onBatch, onBatch)
}

// hookObservers sets the worker's callbacks, which work once startObservers has been called.
func (r *runner) hookObservers(ctx context.Context, options *worker.Options) {
	o := &r.observers
	if len(r.options.Traces) > 0 {
		r.observe(func(b *worker.Batch) error { return o.tracer.Observe(ctx, b) })
	}
	if len(r.options.Taps) > 0 {
		options.OnMessage = func(m worker.Message) error { return o.taps[m.Stream].write(m) }
	}
	if len(o.onBatch) == 0 {
		return
	}
	options.OnBatch = func(b *worker.Batch) error {
		for _, onBatch := range o.onBatch {
			if err := onBatch(b); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *runner) startObservers(w *worker.Worker, stdout io.Writer) (err error) {
	if len(r.options.Taps) > 0 {
		r.observers.taps, err = newTaps(w.Outline(), r.options.Taps, stdout)
	}
	if err == nil && len(r.options.Traces) > 0 {
		r.observers.tracer, err = trace.New(w.Outline(), r.options.Traces, r.nameOf, r.console)
	}
	return err
}

// tap prints the rows of one stream.
type tap struct {
	destination
	writer *rowjson.Writer
	width  int // how many columns the code has declared, or 0 if that is all of them
	line   []byte
}

func newTaps(outline worker.Outline, names []string, out io.Writer) (map[string]*tap, error) {
	written := map[string]worker.Stream{}
	for _, s := range outline.Streams {
		if s.Kind == worker.MessageItem && !s.IsSource && s.Writer != "" {
			written[s.Name] = s
		}
	}
	taps := map[string]*tap{}
	for _, name := range names {
		s, found := written[name]
		if !found {
			return nil, fmt.Errorf("--tap %s: no computation writes such a stream; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(written)), ", "))
		}
		declared := s.Schema.WithoutAdded()
		t := &tap{destination: destination{out, rowjson.AppendString([]byte(`{"$stream":`), name)}, writer: rowjson.NewWriter(declared, rowjson.Plain)}
		if declared != s.Schema {
			t.width = len(declared.Names())
		}
		taps[name] = t
	}
	return taps, nil
}

// write does nothing for a stream without a tap.
func (t *tap) write(m worker.Message) (err error) {
	if t == nil {
		return nil
	}
	row := m.Payload
	if t.width > 0 {
		row, _, err = table.SplitRow(row, t.width)
	}
	if err == nil {
		t.line, err = t.writer.Members(append(t.line[:0], t.opening...), row)
	}
	if err != nil {
		return fmt.Errorf("--tap %s: %w", m.Stream, err)
	}
	t.line = append(t.line, "}\n"...)
	_, err = t.out.Write(t.line)
	return err
}
