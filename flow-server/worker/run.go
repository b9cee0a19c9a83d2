package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const (
	// A reader runs at most chunksAhead chunks ahead, each of chunkRows rows or chunkBytes bytes.
	chunkRows   = 256
	chunkBytes  = 1 << 20
	chunksAhead = 4
	// liveRowsAhead is the same for a live input, whose rows are passed on singly.
	liveRowsAhead = 1024
	// livePatience is how long a batch waits for more rows of a live input.
	livePatience = 100 * time.Millisecond
)

// Input is one partition of a source. Partitions are numbered in the order given.
type Input struct {
	// Source names a source, or a stream without a producer.
	Source string
	// Read returns the next row, or [io.EOF] at the end. Any other error fails the run. It is called from
	// a goroutine of its own, a bounded way ahead of the pipeline.
	Read func() (Row, error)
	// Live says that Read may block for long. What has come is then processed without waiting for a full
	// batch, the clock follows real time meanwhile, and Run may return while Read still blocks.
	Live bool
}

// feed reads an Input ahead.
type feed struct {
	Input
	stream    *stream
	partition int
	chunks    chan []Row
	err       error // why chunks was closed

	rest    []Row
	ended   bool
	starved bool // a live input left the last batch unfilled
	quiet   bool // it gave nothing at all, so the next batch does not wait for it
}

// Run feeds the inputs and then does [Worker.Finish]. Static tables are read first, then all other inputs
// in turn, a batch at a time. A source without an input is empty, but a random source makes its own rows.
// If ctx is cancelled, Run returns its cause.
func (w *Worker) Run(ctx context.Context, inputs ...Input) (Summary, error) {
	feeds, err := w.openFeeds(inputs)
	if err == nil {
		err = w.consume(ctx, feeds)
	}
	if err != nil {
		return w.summary(), err
	}
	return w.Finish(ctx)
}

func (w *Worker) openFeeds(inputs []Input) ([]*feed, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sources {
		if s.spec.Class == spec.RandomSource && !slices.ContainsFunc(inputs, func(in Input) bool { return in.Source == s.Name }) {
			inputs = slices.Concat(inputs, w.randomInputs(s))
		}
	}
	var feeds []*feed
	counts := map[*stream]int{}
	for _, in := range inputs {
		s, err := w.findInput(in.Source)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, &feed{Input: in, stream: s, partition: counts[s]})
		if counts[s]++; s.source == nil {
			continue
		}
		s.source.grow(counts[s], w.instant())
		if p := s.source.partitions[counts[s]-1]; !s.source.reads(p) {
			w.notes = append(w.notes, fmt.Sprintf("partition_filter of source %q leaves out its partition %d", s.name, p.index))
		}
	}
	for _, s := range w.streams {
		s.closed = s.closed || counts[s] == 0
	}
	return feeds, nil
}

func (w *Worker) consume(ctx context.Context, feeds []*feed) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	stop, wake := make(chan struct{}), make(chan struct{}, 1)
	defer close(stop)
	var tables, queues []*feed
	for _, f := range feeds {
		if f.Live {
			f.chunks = make(chan []Row, liveRowsAhead)
			go f.fill(1, stop, wake)
		} else {
			f.chunks = make(chan []Row, chunksAhead)
			readers.Go(func() { f.fill(chunkRows, stop, nil) })
		}
		if f.stream.source != nil && f.stream.source.spec.Class == spec.StaticTableSource {
			tables = append(tables, f)
		} else {
			queues = append(queues, f)
		}
	}
	if err := w.Start(ctx); err != nil {
		return err
	}
	if err := w.consumeInTurn(ctx, tables, wake); err != nil {
		return err
	}
	return w.consumeInTurn(ctx, queues, wake)
}

// fill reads rows until the end or until stop, and signals wake after each chunk.
func (f *feed) fill(rows int, stop <-chan struct{}, wake chan<- struct{}) {
	signal := func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	defer signal()
	defer close(f.chunks)
	for f.err == nil {
		chunk := make([]Row, 0, rows)
		for size := 0; len(chunk) < rows && size < chunkBytes; {
			var row Row
			if row, f.err = f.Read(); f.err != nil {
				break
			}
			chunk, size = append(chunk, row), size+len(row.Data)
		}
		select {
		case f.chunks <- chunk:
			signal()
		case <-stop:
			return
		}
	}
}

// take appends the rows of one batch, or fewer if a live input has no more for now.
func (f *feed) take(ctx context.Context, rows []Row, limit *spec.Dynamic) ([]Row, error) {
	var patience <-chan time.Time
	if f.Live {
		patience = time.After(livePatience)
	}
	f.starved = false
	for size := 0; len(rows) < limit.MaxRows && size < limit.MaxBytes; {
		if len(f.rest) > 0 {
			rows, size, f.rest = append(rows, f.rest[0]), size+len(f.rest[0].Data), f.rest[1:]
			continue
		}
		open := true
		select {
		case f.rest, open = <-f.chunks:
		default:
			if f.starved = f.quiet && len(rows) == 0; f.starved {
				return nil, nil
			}
			select {
			case f.rest, open = <-f.chunks:
			case <-patience:
				f.starved, f.quiet = true, len(rows) == 0
				return rows, nil
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		if f.quiet = false; open {
			continue
		}
		if !errors.Is(f.err, io.EOF) {
			return nil, f.err
		}
		// The end is a step of its own, wherever in a batch it falls.
		f.ended = len(rows) == 0
		break
	}
	return rows, nil
}

func (w *Worker) consumeInTurn(ctx context.Context, feeds []*feed, wake <-chan struct{}) error {
	var rows []Row
	var waited time.Duration
	for len(feeds) > 0 {
		began := time.Now()
		for _, f := range feeds {
			var err error
			if rows, err = f.take(ctx, rows[:0], w.batchLimits(f.stream)); err != nil {
				return err
			}
			if err := w.do(ctx, func() error { return w.accept(f, rows, feeds) }); err != nil {
				return err
			}
		}
		feeds = slices.DeleteFunc(feeds, func(f *feed) bool { return f.ended })
		idle := len(feeds) > 0 && !slices.ContainsFunc(feeds, func(f *feed) bool { return !f.starved })
		err := w.do(ctx, func() error {
			if err := w.advanceClock(ctx, w.instant().Add(waited)); err != nil || !idle || w.options.OnIdle == nil {
				return err
			}
			return w.options.OnIdle()
		})
		if err != nil {
			return err
		}
		waited = 0
		if !idle {
			continue
		}
		untilNextSecond := time.Second - time.Duration(w.Now().Nanosecond())
		select {
		case <-wake:
		case <-time.After(untilNextSecond):
		case <-ctx.Done():
		}
		waited = time.Since(began)
	}
	return nil
}

func (w *Worker) batchLimits(s *stream) *spec.Dynamic {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.owner != nil {
		return s.owner.dynamic
	}
	return s.readers[0].computation.dynamic
}

// accept queues what a feed gave, or ends its partition.
func (w *Worker) accept(f *feed, rows []Row, feeds []*feed) error {
	switch {
	case len(rows) > 0:
		return w.push(f.stream, f.partition, rows)
	case f.ended && f.stream.source != nil:
		f.stream.source.partitions[f.partition].closed = true
	case f.ended:
		f.stream.closed = !slices.ContainsFunc(feeds, func(other *feed) bool { return other.stream == f.stream && !other.ended })
	}
	return nil
}
