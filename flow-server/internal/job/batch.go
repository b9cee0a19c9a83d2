package job

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

const (
	// none stands for no input, key or cell.
	none = -1
	// draftSize is how much output a serial run gathers between commits. It stays in the cache.
	draftSize = 4 << 10
)

// batch is one request on its way through a job. Inputs are known by their index in the request.
// Only its capacity is reused: no value reaches the next batch.
type batch struct {
	job      *Job
	request  *wire.Request
	response *wire.Response
	streams  *streamTable

	originOf  []int32 // for each input, its place in streams.origins
	keys      keyTable
	keyOf     []int32     // for each input, if the job is keyed
	states    []cells     // for each of the job's states
	keyValues []keyValues // for each of the job's key readers
	// calls links the messages that go to one OnKey or OnBatch call, if the job has such handlers.
	calls chains
	// journals has the calls since each key's checkpoint, if the job undoes calls.
	journals [][]step
	// If holdsOutputs, calls run out of order or again, and their outcomes are written when all have ended.
	holdsOutputs bool
	outcomes     []outcome // for each input

	changes []wire.StateChange // of the state being committed
	values  []byte

	watermark time.Time
	lane      lane // the only one, unless keys run concurrently

	handled, failed int // inputs done, and those among them that went to OnFailure
	pooling         wire.HighWater
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// run passes a request to the job's handlers, and writes what they produce to the response. It gives
// the result to ended, which is called also if a handler exits the goroutine and run never returns.
func (j *Job) run(ctx context.Context, request *wire.Request, response *wire.Response, stats *monitor.BatchStats, ended func(error)) {
	pprof.SetGoroutineLabels(j.labels)
	j.meter.Start(j.concurrency > 1)
	b := batches.Get().(*batch)
	b.job, b.request, b.response = j, request, response
	host.Run(func() error { return b.run(ctx) }, func(err error, _ bool) {
		stats.CPU, stats.FailedMessages = j.meter.Stop(), b.failed
		j.batches.Add(1)
		if err != nil {
			j.failedBatches.Add(1)
			err = b.explain(ctx, err)
		}
		b.free()
		pprof.SetGoroutineLabels(context.Background())
		ended(err)
	})
}

func (b *batch) run(ctx context.Context) (err error) {
	if err := b.prepare(); err != nil {
		return err
	}
	if b.job.concurrency > 1 {
		err = b.runConcurrently(ctx)
	} else {
		err = b.runSerially(ctx)
	}
	if err == nil && b.job.audits {
		err = b.auditRest()
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return b.commitStates()
}

// prepare checks and decodes all that handlers share, so that none runs on a batch that is unsound.
func (b *batch) prepare() (err error) {
	j := b.job
	for _, binding := range j.bindings {
		if err := binding.check(); err != nil {
			return err
		}
	}
	if b.streams, err = j.streamsOf(b.request); err != nil {
		return err
	}
	if err := b.findOrigins(); err != nil {
		return err
	}
	if j.keyed {
		b.numberKeys()
	}
	if j.grouped {
		b.linkCalls()
	}
	if j.undoes {
		b.journals = resize(b.journals, b.keys.len())
	}
	b.holdsOutputs = j.undoes || j.concurrency > 1
	if b.holdsOutputs {
		b.outcomes = resize(b.outcomes, len(b.request.Inputs))
	}
	b.watermark = b.inputWatermark()
	b.makeKeyValues()
	return b.loadStates()
}

func (b *batch) findOrigins() error {
	r := b.request
	b.originOf = resize(b.originOf, len(r.Inputs))
	var from int32
	var known bool
	for i := range r.Inputs[:r.Messages] {
		if id := r.Inputs[i].Stream; i == 0 || id != r.Inputs[i-1].Stream {
			if from, known = b.streams.byID[id]; !known {
				return fmt.Errorf("message %.200q has the stream id %d, which names no input of the job", r.Bytes(r.Inputs[i].ID), id)
			}
		}
		b.originOf[i] = from
	}
	for i := r.Messages; i < len(r.Inputs); i++ {
		name, isTimer := r.Bytes(r.Inputs[i].Body), i < r.Messages+r.Timers
		from, known = b.streams.byName[string(name)]
		if !known || b.job.spec.Class != spec.Transform || isTimer != (b.streams.origins[from].timer != nil) {
			return fmt.Errorf("a %s came from %.100q, which is no such stream of the job", b.kindOf(int32(i)), name)
		}
		b.originOf[i] = from
	}
	return nil
}

func (b *batch) numberKeys() {
	r := b.request
	b.keys.reset(len(r.Inputs))
	b.keyOf = resize(b.keyOf, len(r.Inputs))
	for i := range r.Inputs {
		b.keyOf[i] = b.keys.number(r, r.Inputs[i].Key, true)
	}
}

func (b *batch) linkCalls() {
	b.calls.reset(len(b.request.Inputs), b.keys.len()*len(b.job.inputs))
	for i := range int32(b.request.Messages) {
		switch in := b.origin(i).input; {
		case in.onKey != nil:
			b.calls.link(i, in.index*b.keys.len()+int(b.keyOf[i]))
		case in.onBatch != nil:
			b.calls.link(i, in.index*b.keys.len())
		}
	}
}

func (b *batch) runSerially(ctx context.Context) (err error) {
	l := &b.lane
	l.open(ctx, b)
	defer l.close()
	for i := int32(0); int(i) < len(b.request.Inputs); {
		if from := b.origin(i); from.decoder != nil && from.input.onMessage != nil && !b.job.guarded && !b.job.audits {
			i, err = l.dispatchRun(i)
		} else {
			i, err = i+1, l.dispatch(i)
		}
		if err == nil && len(l.draft.Bytes) > draftSize && !b.holdsOutputs {
			err = l.commitDraft()
		}
		if err != nil {
			return err
		}
	}
	if !b.holdsOutputs {
		return l.commitDraft()
	}
	for key := range int32(len(b.journals)) {
		if err := l.settle(key); err != nil {
			return err
		}
	}
	return b.commitOutcomes()
}

func (b *batch) origin(i int32) *origin { return b.streams.origins[b.originOf[i]] }

func (b *batch) kindOf(i int32) string {
	switch {
	case int(i) < b.request.Messages:
		return "message"
	case int(i) < b.request.Messages+b.request.Timers:
		return "timer"
	}
	return "visit"
}

// describe names an input in an error.
func (b *batch) describe(i int32) string {
	in := &b.request.Inputs[i]
	return fmt.Sprintf("%s %.200q of stream %q with key %s", b.kindOf(i), b.request.Bytes(in.ID), b.origin(i).name, table.FormatRow(b.request.Bytes(in.Key)))
}

// givenUp reports whether nobody waits for the batch any more. A handler's socket can time out just
// before its context does, so the deadline itself counts too.
func givenUp(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

func (b *batch) explain(ctx context.Context, err error) error {
	if !givenUp(ctx) {
		return fmt.Errorf("computation %q: %w", b.job.computation, err)
	}
	return fmt.Errorf("computation %q: the worker gave up on the batch after %d of %d inputs, and will send it again; "+
		"if it is too slow, lower max_rows_per_batch in the dynamic spec, raise job.SetConcurrency (now %d), or raise the companion manager's timeout: %w",
		b.job.computation, b.handled, len(b.request.Inputs), b.job.concurrency, err)
}

func (b *batch) free() {
	for i := range b.states {
		b.states[i].forget()
	}
	clear(b.keyValues)
	for key, steps := range b.journals {
		b.journals[key] = forget(steps)
	}
	clear(b.outcomes)
	b.journals, b.outcomes = b.journals[:0], b.outcomes[:0]
	keep := b.pooling.Keep(b.request.Size() + b.response.Size())
	b.job, b.request, b.response, b.streams = nil, nil, nil, nil
	b.handled, b.failed = 0, 0
	if keep {
		batches.Put(b)
	}
}

// forget empties a slice, so that a pooled one keeps nothing alive.
func forget[T any](s []T) []T {
	clear(s[:cap(s)])
	return s[:0]
}

// resize returns a slice of n elements, whose values are left over from earlier use.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
