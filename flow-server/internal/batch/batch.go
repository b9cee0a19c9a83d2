package batch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// none stands for no input, key or cell.
const none = -1

// batch is one request on its way through a job. Only its capacity is reused: no value reaches the next batch.
type batch struct {
	runner   *Runner
	plan     *plan.Plan
	request  *wire.Request
	response *wire.Response
	streams  *plan.Streams

	origins   []*plan.Origin // for each input
	keys      keyTable
	ownTimes  []instant   // for each input, if the job reads event times itself; zero if there is none
	keyOf     []int32     // for each input, if the job is keyed
	states    []cells     // for each of the job's states
	keyValues []keyValues // for each of the job's key readers
	calls     chains      // links the messages that go to one call, if the job is grouped
	journals  [][]step    // for each key, the calls since its checkpoint, if the job undoes calls
	outcomes  []outcome   // for each input, if the job holds outputs
	dead      []bool      // for each message, whether it is a dead letter, if the job has those
	causes    []error     // of those

	changes []wire.StateChange // of the state being committed
	values  []byte             // of those changes

	watermark time.Time
	slots     *sync.Map
	lane      lane // the only one, unless keys run concurrently

	handled, setAside int // inputs done, and those among them that went to OnFailure or became dead letters
	pooling           wire.HighWater
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) run(ctx context.Context) error {
	if err := b.prepare(); err != nil {
		return err
	}
	runInputs := b.runSerially
	if b.plan.Concurrency > 1 {
		runInputs = b.runConcurrently
	}
	if err := runInputs(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := b.auditRest(); err != nil {
		return err
	}
	if err := b.commitStates(); err != nil {
		return err
	}
	return b.countLetters()
}

// prepare checks and decodes all that handlers share, so that none runs on a batch that is unsound.
func (b *batch) prepare() (err error) {
	for _, u := range b.runner.uses {
		if err := u.check(); err != nil {
			return err
		}
	}
	b.streams, err = b.runner.streamsOf(b.request)
	if err != nil {
		return err
	}
	if err := b.findOrigins(); err != nil {
		return err
	}
	if b.plan.OwnTimes {
		b.readEventTimes()
	}
	if b.plan.OwnTimes && b.plan.Spec.PassesUntimed {
		b.passUntimed()
	}
	if b.plan.DeadLetters != nil {
		b.dead, b.causes = resize(b.dead, b.request.Messages), resize(b.causes, b.request.Messages)
	}
	if b.plan.Keyed {
		b.numberKeys()
	}
	if b.plan.Grouped {
		b.linkCalls()
	}
	if b.plan.Undoes {
		b.journals = resize(b.journals, b.keys.len())
	}
	if b.runner.holdsOutputs() {
		b.outcomes = resize(b.outcomes, len(b.request.Inputs))
	}
	b.watermark, b.slots = b.inputWatermark(), new(sync.Map)
	b.makeKeyValues()
	return b.loadStates()
}

// findOrigins relies on the order of a request's inputs: messages, timers, visits.
func (b *batch) findOrigins() error {
	r := b.request
	b.origins = resize(b.origins, len(r.Inputs))
	var from *plan.Origin
	for i := range r.Messages {
		id := r.Inputs[i].Stream
		if i == 0 || id != r.Inputs[i-1].Stream {
			from = b.streams.ByID[id]
		}
		if from == nil {
			return fmt.Errorf("message %.200q has the stream id %d, which names no input of the job", r.Bytes(r.Inputs[i].ID), id)
		}
		b.origins[i] = from
	}
	for i := r.Messages; i < len(r.Inputs); i++ {
		name, isTimer := r.Bytes(r.Inputs[i].Body), i < r.Messages+r.Timers
		if i == r.Messages || from.Name != string(name) {
			from = b.streams.ByName[string(name)]
		}
		if from == nil || b.plan.Spec.Class != spec.Transform || isTimer != (from.Timer != nil) {
			return fmt.Errorf("a %s came from %.100q, which is no such stream of the job", b.kindOf(int32(i)), name)
		}
		b.origins[i] = from
	}
	return nil
}

func (b *batch) numberKeys() {
	r := b.request
	b.keys.reset(r, len(r.Inputs))
	b.keyOf = resize(b.keyOf, len(r.Inputs))
	for i := range r.Inputs {
		b.keyOf[i] = b.keys.number(r.Inputs[i].Key, true)
	}
}

// linkCalls gives each input of the job a chain for each key. OnBatch takes only the first of those.
func (b *batch) linkCalls() {
	keys := b.keys.len()
	b.calls.reset(len(b.request.Inputs), keys*len(b.plan.Declared.Inputs))
	for i := range int32(b.request.Messages) {
		switch in := b.origins[i].Input; {
		case in.OnKey != nil:
			b.calls.link(i, in.Index*keys+int(b.keyOf[i]))
		case in.OnBatch != nil:
			b.calls.link(i, in.Index*keys)
		}
	}
}

func (b *batch) runSerially(ctx context.Context) error {
	l := &b.lane
	l.open(ctx, b)
	defer l.close()
	limit := draftSize
	if b.runner.holdsOutputs() {
		limit = max(heldSize, b.request.Size()/8)
	}
	var committed int32
	for next, end := int32(0), int32(len(b.origins)); next < end; {
		var err error
		next, err = l.dispatch(next, end)
		if err == nil && (next == end || len(l.draft.Bytes) > limit) {
			err = l.commitDraft(committed, next)
			committed = next
		}
		if err != nil {
			return err
		}
	}
	return nil
}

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
	r, in := b.request, &b.request.Inputs[i]
	return fmt.Sprintf("%s %.200q of stream %q with key %s", b.kindOf(i), r.Bytes(in.ID), b.origins[i].Name, table.FormatRow(r.Bytes(in.Key)))
}

// inState names a state and a key in an error.
func (b *batch) inState(s *state, key int32, err error) error {
	return fmt.Errorf("state %q of key %s: %w", s.Name, table.FormatRow(b.keys.row(key)), err)
}

func (b *batch) free() {
	for i := range b.states {
		b.states[i].forget()
	}
	for key, steps := range b.journals {
		b.journals[key] = forget(steps)
	}
	clear(b.origins)
	clear(b.keyValues)
	clear(b.outcomes)
	clear(b.dead)
	clear(b.causes)
	b.dead, b.causes = b.dead[:0], b.causes[:0]
	keep := b.pooling.Keep(b.request.Size() + b.response.Size())
	b.journals, b.outcomes = b.journals[:0], b.outcomes[:0]
	b.runner, b.plan, b.streams, b.slots = nil, nil, nil, nil
	b.request, b.response, b.keys.request = nil, nil, nil
	b.handled, b.setAside = 0, 0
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
