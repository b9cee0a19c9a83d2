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
	// Table is the name of a static table, which gives its rows their event time unless the source's locator says otherwise.
	// If it is no time, the name at the same place in the source's tables is used.
	Table string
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
	table     *tableTimes // nil unless it is a static table
	last      bool        // nothing follows it in its partition
	chunks    chan []Row
	err       error // why chunks was closed

	rest    []Row // of the current chunk
	ended   bool
	starved bool // a live input left the last batch unfilled
	paused  bool // read_delays holds its last batch back
	quiet   bool // it gave nothing at all, so the next batch does not wait for it
}

// Run feeds the inputs and then does [Worker.Finish]. Static tables are read first, from the earliest, then all other inputs
// in turn, a batch or a few at a time. A source without an input is empty, but a random source makes its own rows.
// If ctx is cancelled, Run returns its cause. It also fails if no row of some input had one of its key columns.
func (w *Worker) Run(ctx context.Context, inputs ...Input) (Summary, error) {
	if err := w.feed(ctx, inputs, func(*stream) bool { return true }); err != nil {
		return w.summary(), err
	}
	summary, err := w.Finish(ctx)
	if err == nil {
		err = w.checkKeys()
	}
	return summary, err
}

// Feed is [Worker.Run] for inputs that have more to come, as before a [Worker.Snapshot]. No partition ends,
// so each holds the watermark where its rows have left it, and only the timers before that fire.
// Beside a queue, static tables and random sources do end, or they would hold its results back for ever.
func (w *Worker) Feed(ctx context.Context, inputs ...Input) (Summary, error) {
	isQueue := func(s *stream) bool {
		return s.takesRows() && (s.source == nil || s.source.spec.Class == spec.QueueSource)
	}
	hasQueue := slices.ContainsFunc(w.streams, isQueue)
	err := w.feed(ctx, inputs, func(s *stream) bool { return hasQueue && s.source != nil && !isQueue(s) })
	if err == nil {
		err = w.checkKeys()
	}
	return w.summary(), err
}

// feed processes the inputs. The streams that ends accepts have nothing more to come.
func (w *Worker) feed(ctx context.Context, inputs []Input, ends func(*stream) bool) error {
	feeds, err := w.openFeeds(inputs, ends)
	if err != nil {
		return err
	}
	return w.consume(ctx, feeds)
}

func (w *Worker) openFeeds(inputs []Input, ends func(*stream) bool) (feeds []*feed, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[*stream]int{}
	open := func(s *stream, in Input) {
		feeds = append(feeds, &feed{Input: in, stream: s, partition: counts[s], last: ends(s)})
		counts[s]++
	}
	for _, in := range inputs {
		s, err := w.findInput(in.Source)
		if err != nil {
			return nil, err
		}
		open(s, in)
	}
	for _, s := range w.sources {
		if s.spec.Class != spec.RandomSource || counts[s.stream] > 0 {
			continue
		}
		if _, err := w.findInput(s.Name); err != nil {
			return nil, err
		}
		for _, in := range w.randomInputs(s) {
			open(s.stream, in)
		}
	}
	for _, f := range feeds {
		w.addPartition(f)
	}
	w.numberAll()
	for _, s := range w.streams {
		if ends(s) {
			s.closeFrom(counts[s])
		}
	}
	return feeds, nil
}

// closeFrom ends the partitions that have no input. A resumed source may have had more.
func (s *stream) closeFrom(first int) {
	s.closed = s.closed || first == 0
	if s.source != nil {
		for _, p := range s.source.partitions[first:] {
			p.closed = true
		}
	}
}

// addPartition does nothing for a stream that is no source.
func (w *Worker) addPartition(f *feed) {
	s := f.stream.source
	if s == nil {
		return
	}
	s.grow(f.partition+1, w.clock)
	p := s.partitions[f.partition]
	p.backlog = !f.Live
	if s.spec.Class == spec.StaticTableSource {
		s.openTable(p, f.Table)
		f.table = p.table
	}
	if !s.reads(p) {
		w.notes = append(w.notes, fmt.Sprintf("partition_filter of source %q leaves out its partition %d", s.Name, p.index))
	}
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
		if f.table != nil {
			tables = append(tables, f)
		} else {
			queues = append(queues, f)
		}
	}
	if err := w.Start(ctx); err != nil {
		return err
	}
	for _, group := range inOrderOfTime(tables) {
		if err := w.consumeInTurn(ctx, group, wake); err != nil {
			return err
		}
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
	// Besides the chunks in the channel, one is being taken and one filled. Any older one can be used again.
	ring := make([][]Row, cap(f.chunks)+2)
	for turn := 0; f.err == nil; turn = (turn + 1) % len(ring) {
		ring[turn] = slices.Grow(ring[turn][:0], rows)
		chunk := ring[turn]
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
	for size := 0; len(rows) < limit.MaxRows && size < limit.MaxBytes; {
		if len(f.rest) > 0 {
			rows, size = append(rows, f.rest[0]), size+len(f.rest[0].Data)
			f.rest = f.rest[1:]
			continue
		}
		err := f.receive(ctx, patience, f.quiet && len(rows) == 0)
		if errors.Is(err, io.EOF) {
			f.ended = len(rows) == 0 // the end is a step of its own, wherever in a batch it falls
			break
		}
		if err != nil {
			return nil, err
		}
		if f.starved {
			break
		}
	}
	f.quiet = f.starved && len(rows) == 0
	return rows, nil
}

// receive fills rest with the next chunk, or sets starved if none comes in time.
func (f *feed) receive(ctx context.Context, patience <-chan time.Time, atOnce bool) error {
	open := true
	f.starved = false
	select {
	case f.rest, open = <-f.chunks:
	default:
		if atOnce {
			f.starved = true
			return nil
		}
		select {
		case f.rest, open = <-f.chunks:
		case <-patience:
			f.starved = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if !open {
		return f.err
	}
	return nil
}

// consumeInTurn takes a batch from each feed and settles, until all have ended.
func (w *Worker) consumeInTurn(ctx context.Context, feeds []*feed, wake <-chan struct{}) (err error) {
	var rows []Row
	var waited time.Duration
	for len(feeds) > 0 {
		began := time.Now()
		if rows, err = w.takeBatches(ctx, feeds, rows); err != nil {
			return err
		}
		feeds = slices.DeleteFunc(feeds, func(f *feed) bool { return f.ended })
		idle := len(feeds) > 0 && !slices.ContainsFunc(feeds, func(f *feed) bool { return !f.starved && !f.paused })
		if err := w.do(ctx, func() error { return w.finishRound(ctx, feeds, waited, idle) }); err != nil {
			return err
		}
		waited = 0
		if idle {
			w.sleep(ctx, wake)
			waited = time.Since(began)
		}
	}
	return nil
}

// finishRound processes the batches that have been taken, or leaves them to wait for the next.
func (w *Worker) finishRound(ctx context.Context, feeds []*feed, waited time.Duration, idle bool) error {
	if goesOn, err := w.readAhead(ctx, feeds); err != nil || goesOn {
		return err
	}
	if err := w.advanceClock(ctx, w.clock.Add(waited)); err != nil {
		return err
	}
	w.endTurn()
	if !idle || w.options.OnIdle == nil {
		return nil
	}
	return w.options.OnIdle()
}

// takeBatches uses rows as scratch space, and returns it for the next call.
func (w *Worker) takeBatches(ctx context.Context, feeds []*feed, rows []Row) (_ []Row, err error) {
	if err := w.do(ctx, func() error { return w.pace(ctx, feeds) }); err != nil {
		return nil, err
	}
	for _, f := range feeds {
		if f.paused {
			continue
		}
		if rows, err = f.take(ctx, rows[:0], w.batchLimits(f.stream)); err != nil {
			return nil, err
		}
		if err := w.do(ctx, func() error { return w.accept(f, rows, feeds) }); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// sleep waits for more input, but only until the clock's next second, at which a timer may be due.
func (w *Worker) sleep(ctx context.Context, wake <-chan struct{}) {
	select {
	case <-wake:
	case <-time.After(time.Second - time.Duration(w.Now().Nanosecond())):
	case <-ctx.Done():
	}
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
	if f.ended && f.stream.source != nil {
		f.stream.source.partitions[f.partition].backlog = false
	}
	switch {
	case len(rows) > 0:
		return w.push(f.stream, f.partition, rows)
	case !f.last:
	case f.ended && f.stream.source != nil:
		f.stream.source.partitions[f.partition].closed = true
	case f.ended:
		f.stream.closed = !slices.ContainsFunc(feeds, func(other *feed) bool { return other.stream == f.stream && !other.ended })
	}
	return nil
}
