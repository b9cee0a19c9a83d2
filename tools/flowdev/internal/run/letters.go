package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// address is where a dead letter's message goes back to: a source, or else one reader of a stream.
type address struct {
	source              *target
	computation, stream string
}

// redelivery is the messages of one file for one reader of a stream.
type redelivery struct {
	address
	messages *input.File
}

func isLetterSchema(schema *table.Schema) bool {
	return schema != nil && slices.Contains(schema.Names(), input.LetterColumn)
}

// styleOf keeps the types in the message of a dead letter, which may be read again.
func styleOf(sink *worker.Sink) rowjson.Style {
	if isLetterSchema(sink.Schema) {
		return rowjson.Exact
	}
	return rowjson.Plain
}

// isRead reports whether some computation reads a stream, whose dead letters may then come under its name.
func (f *files) isRead(stream string) bool {
	for _, c := range f.report.Config.Computations {
		if slices.Contains(c.Inputs, stream) {
			return true
		}
	}
	return false
}

// feedsBack reports whether a file given for a name has dead letters to be opened. A source may also read them as they are.
func (f *files) feedsBack(name string, file *input.File) bool {
	sources := f.targets.playing(sourceRole).named(name)
	if sources.areOne() && (isLetterSchema(f.report.Sources[sources[0].fullName()]) || isLetterSchema(f.schemas[sources[0]])) {
		return false
	}
	return file.HoldsLetters()
}

// bindLetters sends each message of a file back to where it failed. A name, if given, must be that of their stream.
func (f *files) bindLetters(ctx context.Context, name string, file *input.File) error {
	letters, err := file.ReadLetters(ctx, queueColumns...)
	if err != nil {
		return err
	}
	var addresses []address
	grouped := map[address][]input.Letter{}
	for _, letter := range letters {
		if name != "" && name != letter.Stream && name != letter.Computation+"/"+letter.Stream {
			return fmt.Errorf("the file has dead letters of the stream %q; leave the name out, and each goes back to its own stream", letter.Stream)
		}
		to, err := f.addressOf(letter)
		if err != nil {
			return err
		}
		if grouped[to] == nil {
			addresses = append(addresses, to)
		}
		grouped[to] = append(grouped[to], letter)
	}
	for _, to := range addresses {
		f.console.Printf("feeding dead letters from %s back to %s as %s; rows: %d", file.Name, to.computation, to.stream, len(grouped[to]))
		if messages := file.Messages(grouped[to]); to.source != nil {
			f.rows[to.source] = append(f.rows[to.source], messages)
		} else {
			f.redeliveries = append(f.redeliveries, redelivery{to, messages})
		}
	}
	f.hasLetters = true
	return nil
}

func (f *files) addressOf(letter input.Letter) (address, error) {
	to := address{computation: letter.Computation, stream: letter.Stream}
	c, known := f.report.Config.Computations[to.computation]
	_, isSource := c.Sources[to.stream]
	switch {
	case !known:
		return to, fmt.Errorf("a dead letter is from the computation %.200q, which the pipeline does not have", to.computation)
	case !isSource && !slices.Contains(c.Inputs, to.stream):
		return to, fmt.Errorf("a dead letter is from the stream %.200q, which %s does not read%s", to.stream, to.computation, spec.Suggest(to.stream, c.Inputs))
	}
	for _, t := range f.targets.playing(sourceRole) {
		// A row without a sound event time gets one from its source's reader, once the user has mended it.
		if t.computation == to.computation && t.local == to.stream || t.declared == to.stream && letter.EventTime.IsZero() {
			to.source = t
		}
	}
	return to, nil
}

// redeliver queues the messages that go to one reader of a stream.
func (r *runner) redeliver(w *worker.Worker) error {
	for _, d := range r.files.redeliveries {
		rows, err := readAll(d.messages, w.Schema(d.stream).WithoutAdded())
		if err != nil {
			return err
		}
		if err := w.Redeliver(d.computation, d.stream, rows...); err != nil {
			return fmt.Errorf("%s: %w", d.messages.Name, err)
		}
	}
	r.files.redeliveries = nil
	return nil
}

func readAll(file *input.File, schema *table.Schema) (rows []worker.Row, err error) {
	reader, err := file.NewReader(schema)
	for err == nil {
		var data []byte
		if data, err = reader.Read(); err == nil {
			rows = append(rows, worker.Row{Data: data, EventTime: reader.EventTime()})
		}
	}
	if errors.Is(err, io.EOF) {
		return rows, nil
	}
	return nil, err
}
