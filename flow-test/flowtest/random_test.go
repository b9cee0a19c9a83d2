package flowtest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

var seeds = flag.Uint64("seeds", 25, "how many random pipelines to try")

// The streams of a random pipeline have one of two row types. Each has the key under another name.
type (
	dated struct {
		Key string    `yson:"key"`
		N   int64     `yson:"n"`
		At  time.Time `yson:"at"`
	}
	owned struct {
		N     int64  `yson:"n"`
		Owner string `yson:"group-owner"`
		At    int64  `yson:"at"`
	}
	// either reads both.
	either struct {
		Key   string `yson:"key,optional"`
		Owner string `yson:"group-owner,optional"`
		N     int64  `yson:"n"`
	}
	nickname struct {
		Nickname string `yson:"nickname"`
	}
)

type randomStream struct {
	name    string
	isOwned bool
	// copies is how many times each pushed number passes through it.
	copies int
}

func (s randomStream) keyColumn() string {
	if s.isOwned {
		return "group-owner"
	}
	return "key"
}

func (s randomStream) columns() []string {
	if s.isOwned {
		return []string{"n", "group-owner", "at"}
	}
	return []string{"key", "n", "at"}
}

// randomStep passes each message on once, at once or from a timer.
type randomStep struct {
	inputs                                       []randomStream
	output                                       randomStream
	keyed, delays, deterministic, forwards, join bool
}

type randomPipeline struct {
	code                    []flow.Component
	sources, queues, tables []randomStream
}

func newRandomPipeline(random *rand.Rand) (p randomPipeline) {
	coin := func() bool { return random.IntN(2) == 0 }
	var streams []randomStream
	for i := range 1 + random.IntN(3) {
		source := randomStream{fmt.Sprint("in", i), coin(), 1}
		p.addSource(source, random)
		if random.IntN(3) == 0 {
			step := randomStep{inputs: []randomStream{source}, deterministic: coin(), forwards: coin(), join: coin()}
			step.output = randomStream{fmt.Sprint("parsed", i), source.isOwned != (coin() && !step.forwards), 1}
			p.code, source = append(p.code, flow.Source(fmt.Sprint("parse", i), step.setUp)), step.output
		}
		streams = append(streams, source)
	}
	read := map[string]bool{}
	for i := range 1 + random.IntN(6) {
		step := randomStep{output: randomStream{name: fmt.Sprint("s", i), isOwned: coin()}, keyed: coin(), deterministic: coin(), join: random.IntN(4) == 0}
		for _, at := range random.Perm(len(streams))[:1+random.IntN(min(len(streams), 3))] {
			step.inputs, read[streams[at].name] = append(step.inputs, streams[at]), true
			step.output.copies += streams[at].copies
		}
		step.delays = step.keyed && coin()
		step.forwards = !step.delays && !slices.ContainsFunc(step.inputs, func(in randomStream) bool { return in.isOwned != step.output.isOwned })
		p.code, streams = append(p.code, flow.Transform(fmt.Sprint("step-", i), step.setUp)), append(streams, step.output)
	}
	for _, stream := range streams {
		switch isSource := slices.Contains(p.sources, stream); {
		case read[stream.name] && coin():
		case isSource && read[stream.name]:
		case isSource:
			p.code = append(p.code, flow.Transform("drop_"+stream.name, func(job *flow.Job) error {
				flow.NewInput[either](job, stream.name).OnMessage(func(*flow.Context, either) error { return nil })
				return nil
			}))
		case coin():
			p.code, p.queues = append(p.code, flow.ToQueue(stream.name)), append(p.queues, stream)
		default:
			p.code, p.tables = append(p.code, flow.ToTable(stream.name, "n")), append(p.tables, stream)
		}
	}
	return p
}

func (p *randomPipeline) addSource(source randomStream, random *rand.Rand) {
	options := []flow.SourceOption{flow.EventTime("at", time.Minute), flow.IdleAfter(time.Hour)}[:random.IntN(3)]
	declare := []func(string, ...flow.SourceOption) flow.Component{flow.FromQueue[dated], flow.FromTable[dated]}
	if source.isOwned {
		declare[0], declare[1] = flow.FromQueue[owned], flow.FromTable[owned]
	}
	p.code, p.sources = append(p.code, declare[random.IntN(2)](source.name, options...)), append(p.sources, source)
}

func (s randomStep) setUp(job *flow.Job) error {
	if s.deterministic {
		job.SetDeterministic()
	}
	var key *flow.Key[string]
	if s.keyed {
		key = flow.KeyBy[string](job, "key")
	}
	if s.join {
		flow.NewJoined[nickname](job, "/names_of_"+s.output.name).By(s.inputs[0].keyColumn())
	}
	emit := s.emitter(job)
	if s.delays {
		emit = delayed(job, emit)
	}
	for _, stream := range s.inputs {
		in := flow.NewInput[either](job, stream.name).OnMessage(func(ctx *flow.Context, row either) error {
			if columns := ctx.Row().Columns(); !slices.Equal(slices.DeleteFunc(columns, isSystemColumn), stream.columns()) {
				return fmt.Errorf("the code sees the columns %q", columns)
			}
			if s.keyed && key.Get(ctx) != row.Key+row.Owner {
				return fmt.Errorf("%v has the key %q", row, key.Get(ctx))
			}
			emit(ctx, numbered{row.Key + row.Owner, row.N})
			return nil
		})
		if s.keyed && stream.isOwned {
			in.KeyBy(stream.keyColumn())
		}
	}
	return nil
}

func isSystemColumn(name string) bool { return strings.HasPrefix(name, "$") }

func (s randomStep) emitter(job *flow.Job) func(*flow.Context, numbered) {
	switch {
	case s.forwards:
		out := flow.NewOutput[flow.Row](job, s.output.name)
		return func(ctx *flow.Context, _ numbered) { out.Emit(ctx, ctx.Row()) }
	case s.output.isOwned:
		out := flow.NewOutput[owned](job, s.output.name)
		return func(ctx *flow.Context, row numbered) { out.Emit(ctx, owned{N: row.N, Owner: row.Key}) }
	}
	out := flow.NewOutput[dated](job, s.output.name)
	return func(ctx *flow.Context, row numbered) { out.Emit(ctx, dated{Key: row.Key, N: row.N}) }
}

func delayed(job *flow.Job, emit func(*flow.Context, numbered)) func(*flow.Context, numbered) {
	held := flow.NewState[[]numbered](job, "held")
	timer := flow.NewTimer(job, "release").OnFire(func(ctx *flow.Context, _ time.Time) error {
		for _, row := range *held.Mutate(ctx) {
			emit(ctx, row)
		}
		held.Clear(ctx)
		return nil
	})
	return func(ctx *flow.Context, row numbered) {
		*held.Mutate(ctx) = append(*held.Mutate(ctx), row)
		timer.Set(ctx, ctx.EventTime().Add(time.Second))
	}
}

func eachRandomPipeline(t *testing.T, test func(*testing.T, randomPipeline, *rand.Rand)) {
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 13))
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, newRandomPipeline(random), random) })
	}
}

func TestRandomPipelinesPassEachRowOnAndHideAddedColumns(t *testing.T) {
	keys := []string{"a", "b", "a"}
	eachRandomPipeline(t, func(t *testing.T, r randomPipeline, random *rand.Rand) {
		p := flowtest.New(t, "", flow.Bundle(r.code...), []flowtest.Option{flowtest.Chaos(random.Uint64())}[:random.IntN(2)]...)
		for n, key := range keys {
			for _, source := range r.sources {
				if source.isOwned {
					flowtest.Push(p, source.name, owned{int64(n), key, 1000})
				} else {
					flowtest.Push(p, source.name, dated{key, int64(n), time.Unix(1000, 0)})
				}
			}
		}
		p.Finish()
		for _, queue := range r.queues {
			sink := fmt.Sprint("step-", strings.TrimPrefix(queue.name, "s"), "/", queue.name)
			if number, parsed := strings.CutPrefix(queue.name, "parsed"); parsed {
				sink = "parse" + number + "/" + queue.name
			}
			copies := make([]int, len(keys))
			for _, row := range flowtest.Take[map[string]any](p, sink) {
				n := row["n"].(int64)
				copies[n]++
				if row[queue.keyColumn()] != keys[n] || strings.Contains(fmt.Sprint(row), "flowgo") {
					t.Errorf("%s got %v", sink, row)
				}
			}
			if want := slices.Repeat([]int{queue.copies}, len(keys)); !slices.Equal(copies, want) {
				t.Errorf("%s got its rows %v times, want %v", sink, copies, want)
			}
		}
		for _, table := range r.tables {
			if rows := flowtest.State[int64, map[string]any](p, table.name); len(rows) != len(keys) || strings.Contains(fmt.Sprint(rows), "flowgo") {
				t.Errorf("the table %s has %v", table.name, rows)
			}
		}
	})
}

const shortConfig = `{cluster_url = c; path = "//home/a/pipeline"; vanilla = {enable = %true; pool = p}}`

// deriveFrom returns nil with the findings if there are errors. Otherwise the config must stand alone, and derive to itself.
func deriveFrom(t *testing.T, text string, code []flow.Component) (*yson.Node, []spec.Finding) {
	t.Helper()
	report := server.Check(parseConfig(t, text), spec.CheckOptions{}, code...)
	if spec.HasErrors(report.Findings) {
		return nil, report.Findings
	}
	printed := parseConfig(t, report.Config.Root.String())
	if alone := spec.Check(printed, spec.CheckOptions{}); spec.HasErrors(alone) {
		t.Fatalf("%v from\n%s", alone, text)
	}
	if again := server.Check(printed, spec.CheckOptions{}, code...); spec.HasErrors(again.Findings) || !again.Config.Root.Equal(printed.Root) {
		t.Fatalf("%v; from\n%s\nfirst\n%v\nthen\n%v", again.Findings, text, printed.Root, again.Config.Root)
	}
	return printed.Root, report.Findings
}

func parseConfig(t *testing.T, text string) *spec.Config {
	t.Helper()
	config, err := spec.Parse("p.yson", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestRandomPipelinesDeriveToAConfigThatStandsAlone(t *testing.T) {
	eachRandomPipeline(t, func(t *testing.T, r randomPipeline, random *rand.Rand) {
		whole, findings := deriveFrom(t, shortConfig, r.code)
		if len(findings) > 0 {
			t.Fatal(findings)
		}
		random.Shuffle(len(r.code), func(i, j int) { r.code[i], r.code[j] = r.code[j], r.code[i] })
		if shuffled, _ := deriveFrom(t, shortConfig, r.code); !shuffled.Equal(whole) {
			t.Errorf("the order of the components changes\n%v\nto\n%v", whole, shuffled)
		}
	})
}

func TestDamagedConfigsAreRefusedOrStandAlone(t *testing.T) {
	eachRandomPipeline(t, func(t *testing.T, r randomPipeline, random *rand.Rand) {
		whole, _ := deriveFrom(t, shortConfig, r.code)
		for range 10 {
			damaged := whole.Clone()
			if random.IntN(2) == 0 {
				thin(damaged.Get("spec"), random)
			}
			damage(damaged, random)
			deriveFrom(t, damaged.String(), r.code)
		}
	})
}

// thin drops some keys, as a short config lacks them.
func thin(n *yson.Node, random *rand.Rand) {
	n.Pairs = slices.DeleteFunc(n.Pairs, func(yson.Pair) bool { return random.IntN(3) == 0 })
	for _, pair := range n.Pairs {
		thin(pair.Value, random)
	}
}

// damage misspells one key, or replaces one value with junk or with another value of the config.
func damage(root *yson.Node, random *rand.Rand) {
	nodes := appendBelow(nil, root)
	junk, _ := yson.Parse([]byte(`[#; ""; x; "/x"; "//x"; 0; -1; 1.5; %true; []; {}; [x]; [[]]; [{}]; {x = x}; {x = {}}; <a = b>x; flowgo_order]`))
	victim := nodes[random.IntN(len(nodes))]
	switch kind := random.IntN(4); {
	case kind == 0 && len(victim.Pairs) > 0:
		victim.Pairs[random.IntN(len(victim.Pairs))].Key += "_"
	case kind == 0 && len(victim.Items) > 0:
		victim.Items = victim.Items[1:]
	case kind == 1:
		*victim = *nodes[random.IntN(len(nodes))].Clone()
	default:
		*victim = *junk.Items[random.IntN(len(junk.Items))]
	}
}

func appendBelow(nodes []*yson.Node, n *yson.Node) []*yson.Node {
	for _, item := range n.Items {
		nodes = appendBelow(append(nodes, item), item)
	}
	for _, pair := range n.Pairs {
		nodes = appendBelow(append(nodes, pair.Value), pair.Value)
	}
	return nodes
}
