// Package operators has only tests. They run package operator of flow-core on the embedded worker,
// which that module cannot import.
package operators

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// A trial sends random rows to some operators and to a naive model of them. After each step the two
// must have given the same results, so it checks when a result comes as well as what it is.

// origin is a whole hour, in milliseconds. Models count in milliseconds too.
const origin = 1_767_225_600_000

type event struct {
	Seq int64  `yson:"seq"`
	Key string `yson:"key"`
	At  int64  `yson:"at"`
	// Flag is the side of a join, or whatever else a test lets it choose.
	Flag bool `yson:"flag"`
	// Poison makes the handler fail after it has used the operators.
	Poison bool `yson:"poison"`
}

// arrival is how the handler met a row.
type arrival struct {
	Event     event `yson:"event"`
	Watermark int64 `yson:"watermark"`
	Taken     bool  `yson:"taken"`
}

type outcome struct {
	Key string `yson:"key"`
	// At is the event time, rounded down to a millisecond.
	At   int64  `yson:"at"`
	Text string `yson:"text"`
}

// say emits an outcome.
type say func(ctx *flow.Context, values ...any)

// model stands for the operators of one key.
type model interface {
	// add reports whether the row was taken.
	add(e event, watermark int64) bool
	advance(watermark int64)
}

// note is say for a model.
type note func(at int64, values ...any)

type trial struct {
	// operators declares them, and returns what to do with a row.
	operators func(job *flow.Job, say say) func(*flow.Context, event) bool
	model     func(note) model
	states    []string
	// timers is set if the operators have any.
	timers bool
	// stepped keeps the watermark still while rows arrive, so that no row runs before a due timer.
	stepped bool
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// seqs is a value in which any row that is lost or taken twice shows.
type seqs []int64

func mergeSeqs(into *seqs, part seqs) { *into = append(*into, part...) }

func (s seqs) String() string { return fmt.Sprint(slices.Sorted(slices.Values(s))) }

func writeConfig(t testing.TB, text string) string {
	file := filepath.Join(t.TempDir(), "pipeline.yson")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func randomConfig(t *testing.T, r *rand.Rand, computations ...string) string {
	text := ""
	for _, id := range computations {
		text += fmt.Sprintf("%s = {max_rows_per_batch = %d; parameters = {desired_partition_count = %d}};", id, pick(r, 1, 3, 1000), pick(r, 1, 2, 13))
	}
	text += fmt.Sprintf("read_events = {max_rows_per_batch = %d}", pick(r, 2, 7, 1000))
	versions := spec.FlowVersions()
	version := versions[int(crc32.ChecksumIEEE([]byte(t.Name())))%len(versions)]
	return writeConfig(t, fmt.Sprintf("{flow_version = %q; dynamic_spec = {computations = {%s}}}", version, text))
}

// The trials make much garbage on a small heap, which the collector would otherwise sweep all the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

var moreSeeds = flag.Uint64("seeds", 1, "run this many times the usual seeds")

func eachSeed(t *testing.T, seeds uint64, run func(*testing.T, *rand.Rand)) {
	for seed := range seeds * *moreSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { run(t, rand.New(rand.NewPCG(seed, 15))) })
	}
}

func randomChaos(r *rand.Rand) []flowtest.Option {
	if r.IntN(3) > 0 {
		return nil
	}
	return []flowtest.Option{flowtest.Chaos(r.Uint64())}
}

func (tr trial) pipeline(disorder int64, concurrency int, undoes bool) flow.Component {
	setup := func(job *flow.Job) error {
		key := flow.KeyBy[string](job, "key")
		job.SetConcurrency(concurrency)
		arrivals, outcomes := flow.NewOutput[arrival](job, "arrivals"), flow.NewOutput[outcome](job, "outcomes")
		add := tr.operators(job, func(ctx *flow.Context, values ...any) {
			outcomes.Emit(ctx, outcome{key.Get(ctx), ctx.EventTime().UnixMilli(), fmt.Sprintln(values...)})
		})
		in := flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, e event) error {
			arrivals.Emit(ctx, arrival{e, ctx.Watermark().UnixMilli(), add(ctx, e)})
			if e.Poison {
				return errors.New("poison")
			}
			return nil
		})
		if undoes {
			in.OnFailure(func(_ *flow.Context, cause error) error {
				if cause.Error() != "poison" {
					return cause
				}
				return nil
			})
		}
		return nil
	}
	return flow.Bundle(
		flow.FromQueue[event]("events", flow.EventTimeMillis("at", millis(disorder))),
		flow.Transform("subject", setup),
		flow.ToQueue("arrivals"), flow.ToQueue("outcomes"),
	)
}

// eventMaker gives rows that go on in time, with pauses, and of which some come late.
type eventMaker struct {
	r                *rand.Rand
	keys, tick, pace int64
	poisons          bool
	seq, now, latest int64
}

func newEventMaker(r *rand.Rand) *eventMaker {
	return &eventMaker{r: r, keys: pick[int64](r, 1, 3, 8), tick: pick[int64](r, 1, 500, 1000), pace: pick[int64](r, 40, 400, 1500), now: origin}
}

func (m *eventMaker) some() (events []event) {
	for range 1 + m.r.IntN(24) {
		m.seq++
		m.now += m.r.Int64N(m.pace)
		if m.r.IntN(60) == 0 {
			m.now += 20_000
		}
		at := m.now - m.r.Int64N(pick[int64](m.r, 1, 2000, 9000))
		at -= at % m.tick
		m.latest = max(m.latest, at)
		events = append(events, event{m.seq, fmt.Sprint("k", m.r.Int64N(m.keys)), at, m.r.IntN(3) == 0, m.poisons && m.r.IntN(8) == 0})
	}
	return events
}

func (tr trial) run(t *testing.T, r *rand.Rand) {
	maker := newEventMaker(r)
	maker.poisons = r.IntN(2) == 0
	lag := pick[int64](r, 0, 2000, 5000)
	disorder, stepped := lag, tr.stepped || r.IntN(4) == 0
	if stepped {
		disorder = 3_600_000
	}
	code := tr.pipeline(disorder, pick(r, 1, 4), maker.poisons)
	p := flowtest.New(t, randomConfig(t, r, "subject"), code, randomChaos(r)...)
	j := &judge{t: t, p: p, trial: tr, models: map[string]model{}, want: map[string][]outcome{}}
	for step := range 15 {
		events := maker.some()
		if last := &events[len(events)-1]; step == 14 {
			last.Flag, last.Poison = false, false // so that an alarm is left to fire
		}
		flowtest.Push(p, "events", events...)
		watermark := maker.latest - maker.latest%1000 - lag
		if stepped {
			p.AdvanceWatermark(time.UnixMilli(watermark))
		}
		j.compare(events, watermark)
		if r.IntN(15) == 0 {
			// This suspends and resumes, and cuts the keys into partitions anew.
			p.Upgrade(code, flowtest.Overlay(randomConfig(t, r, "subject")))
		}
	}
	end := maker.latest - maker.latest%1000 + 200_000
	p.AdvanceWatermark(time.UnixMilli(end))
	j.compare(nil, end)
	if j.outcomes == 0 {
		t.Error("nothing came out")
	}
	j.expectNothingLeft()
}

type judge struct {
	t *testing.T
	p *flowtest.Pipeline
	trial
	models   map[string]model
	want     map[string][]outcome
	outcomes int
}

func (j *judge) modelOf(key string) model {
	if j.models[key] == nil {
		j.models[key] = j.model(func(at int64, values ...any) {
			j.want[key] = append(j.want[key], outcome{key, at, fmt.Sprintln(values...)})
		})
	}
	return j.models[key]
}

// compare takes the results of a step that has sent these rows, and has left the watermark there.
func (j *judge) compare(events []event, watermark int64) {
	j.t.Helper()
	arrivals := flowtest.Take[arrival](j.p, "arrivals")
	if sound := slices.DeleteFunc(events, func(e event) bool { return e.Poison }); len(arrivals) != len(sound) {
		j.t.Fatalf("%d of %d rows arrived", len(arrivals), len(sound))
	}
	for _, a := range arrivals {
		m := j.modelOf(a.Event.Key)
		m.advance(a.Watermark)
		if taken := m.add(a.Event, a.Watermark); taken != a.Taken {
			j.t.Fatalf("%+v: the model says %v", a, taken)
		}
	}
	for _, m := range j.models {
		m.advance(watermark)
	}
	got := map[string][]outcome{}
	for _, o := range flowtest.Take[outcome](j.p, "outcomes") {
		got[o.Key] = append(got[o.Key], o)
		j.outcomes++
	}
	if !reflect.DeepEqual(got, j.want) {
		j.t.Fatalf("up to the watermark %d, after %+v\n got %v\nwant %v", watermark, arrivals, got, j.want)
	}
	clear(j.want)
	if j.timers {
		for key, due := range flowtest.Timers[string](j.p, "flowgo_agenda") {
			if len(due) > 5 {
				j.t.Fatalf("the key %s has the timers %v", key, due)
			}
		}
	}
}

func (j *judge) expectNothingLeft() {
	j.t.Helper()
	if j.timers {
		flowtest.ExpectTimers(j.p, "flowgo_agenda", map[string][]time.Time{})
		flowtest.ExpectState(j.p, "flowgo_timers", map[string]any{})
	}
	j.p.AdvanceClock(2 * time.Minute)
	for _, state := range j.states {
		flowtest.ExpectState(j.p, state, map[string]any{})
	}
}
