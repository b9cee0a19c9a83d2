package corpus

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

const folder = "../../../shared/corpus/specs"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rename turns the name of a source or a sink in the derived spec into its name in the spec that runs.
type rename func(string) string

// sample is one real config, and the pipeline that is derived in its place.
type sample struct {
	run func(*testing.T, *flowtest.Pipeline, rename)
	// code runs under both configs. Beside it, real runs under the real one and derived under the short one.
	code, real, derived []flow.Component
	// short names the short config, if that is not named like the real one.
	short string
	// realNames has the sources and sinks that the real config names otherwise.
	realNames map[string]string
}

func parts(components ...flow.Component) []flow.Component { return components }

const cppExample, cppTest = "NYT::NFlow::NExample::T", "NYT::NFlow::NCompanionTest::T"

var (
	selectedByFunction = flow.Bundle(flow.Source("reader", nil), flow.Transform("counter", nil))
	mapperNames        = map[string]string{"rows": "reader/queue", "mapper/mapped": "mapper/queue"}
	derivedGreetings   = parts(flow.FromQueue[keyed]("rows"), flow.Transform("mapper", greet), flow.ToQueue("mapped"), greetings("%s"))
)

var samples = map[string]sample{
	"go_word_count": {
		run: countsWords, code: parts(wordCount),
		derived:   parts(flow.FromQueue[word]("words")),
		realNames: map[string]string{"words": "queue"},
	},
	"cpp_companion_word_count": {
		run:     countsLongWords,
		real:    parts(selectedByFunction, flow.Function(cppExample+"TextReadFunction", splitLines), flow.Function(cppExample+"WordCountFunction", countInTable)),
		derived: parts(flow.FromQueue[line]("queue"), flow.Source("reader", splitLines), flow.Transform("counter", countInTable)),
	},
	"test_all_states_cpp": {
		run:  usesAllStates,
		real: parts(selectedByFunction, flow.Function(cppTest+"StatefulSourceFunction", tagWords), flow.Function(cppTest+"WordCountAllStatesFunction", weighNewWords)),
		derived: parts(flow.FromQueue[word]("queue", flow.IdleAfter(time.Minute)), flow.Source("reader", tagWords), flow.ToQueue("words"),
			flow.Transform("counter", weighNewWords), flow.ToQueue("unique-words")),
		realNames: map[string]string{"reader/words": "source-output", "counter/unique-words": "counter/queue"},
	},
	"go_shuffle": {
		run: countsEachCopy, code: parts(shuffle),
		derived: parts(flow.FromQueue[document]("queue"), regroup("a", "event"), regroup("b", "event_a"), regroup("c", "event_b"), regroup("d", "event_c")),
	},
	"test_types_python": {
		run: keepsScalars, code: parts(scalars),
		derived:   parts(flow.FromQueue[scalarRow]("rows"), flow.ToQueue("mapped")),
		realNames: mapperNames,
	},
	"go_wait_click_join": {
		run: joinsClicksInTime, code: parts(clickJoin),
		derived: parts(flow.FromQueue[hit]("hit", flow.EventTime("hit_time", 10*time.Second)),
			flow.FromQueue[action]("action", flow.EventTime("action_time", 10*time.Second)), flow.ToQueue("joined_action")),
		realNames: map[string]string{"hit": "hit_queue", "action": "action_queue", "join/joined_action": "queue"},
	},
	"go_static_table_join": {
		run: joinsTheLoadedTable, code: parts(tableJoin),
		derived:   parts(flow.FromTable[named]("reference"), flow.FromQueue[event]("event"), flow.ToQueue("enriched")),
		realNames: map[string]string{"reference": "reference_table", "event": "event_queue", "enricher/enriched": "queue"},
	},
	"python_external_state_join": {
		run: joinsTheGivenTable, code: parts(lookupJoin),
		derived:   parts(flow.FromQueue[event]("event"), flow.ToQueue("enriched")),
		realNames: map[string]string{"event": "event_queue", "lookup_join/enriched": "queue"},
	},
	"go_retryable_async_request": {
		run: retriesUntilAnswered, code: parts(requests),
		derived:   parts(flow.FromQueue[dataEvent]("event")),
		realNames: map[string]string{"event": "queue"},
	},
	"java_url_downloader": {
		run: pacesEachHost, code: parts(downloader),
		derived:   parts(flow.FromQueue[link]("urls"), flow.ToQueue("processed_urls")),
		realNames: map[string]string{"urls": "url_reader/queue", "url_downloader/processed_urls": "url_downloader/queue"},
	},
	"test_resource_cpp": {
		run:     followsItsResources,
		real:    parts(flow.Transform("mapper", nil), flow.Function(cppTest+"GreetingMapperFunction", greet), greetings(cppTest+"%sResource")),
		derived: derivedGreetings, short: "test_resource", realNames: mapperNames,
	},
	"test_resource_java": {
		run:     followsItsResources,
		real:    parts(flow.Transform("mapper", greet), greetings("%sResource")),
		derived: derivedGreetings, short: "test_resource", realNames: mapperNames,
	},
}

// variant is a sample's config and code, real or derived.
type variant struct {
	config string
	code   flow.Component
	rename rename
}

func realVariant(t *testing.T, name string) variant {
	t.Helper()
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the configs are not part of the repository: %v", err)
	}
	s := samples[name]
	inReal := func(derived string) string { return cmp.Or(s.realNames[derived], derived) }
	return variant{filepath.Join(folder, name+".yson"), flow.Bundle(slices.Concat(s.code, s.real)...), inReal}
}

// derivedVariant has no config if the code says everything.
func derivedVariant(name string) variant {
	s := samples[name]
	config := filepath.Join("testdata", cmp.Or(s.short, name)+".yson")
	if _, err := os.Stat(config); err != nil {
		config = ""
	}
	return variant{config, flow.Bundle(slices.Concat(s.code, s.derived)...), func(derived string) string { return derived }}
}

func eachSample(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// play runs a scenario several times. Neither chaos nor the version of Flow may change what it asserts.
func (v variant) play(t *testing.T, s sample) {
	t.Run("calm", func(t *testing.T) { s.run(t, flowtest.New(t, v.config, v.code), v.rename) })
	t.Run("chaos", func(t *testing.T) { s.run(t, flowtest.New(t, v.config, v.code, flowtest.Chaos(1)), v.rename) })
	t.Run("main", func(t *testing.T) {
		s.run(t, flowtest.New(t, v.config, v.code, flowtest.FlowVersion("main")), v.rename)
	})
	t.Run("2026-08", func(t *testing.T) {
		s.run(t, flowtest.New(t, v.config, v.code, flowtest.FlowVersion("2026-08")), v.rename)
	})
}

func TestEveryConfigRunsUnedited(t *testing.T) {
	eachSample(t, func(t *testing.T, name string) { realVariant(t, name).play(t, samples[name]) })
}

func TestEveryDerivedSpecRunsTheSameScenario(t *testing.T) {
	eachSample(t, func(t *testing.T, name string) { derivedVariant(name).play(t, samples[name]) })
}

func TestEveryShortConfigIsDeployableAndNamesNoClass(t *testing.T) {
	eachSample(t, func(t *testing.T, name string) {
		v := derivedVariant(name)
		flowtest.Check(t, filepath.Join("testdata", "deployment.yson"), v.code, flowtest.Overlay(v.config))
		if v.config == "" {
			return
		}
		text, err := os.ReadFile(v.config)
		// The code has no word for an asynchronous sink, which is a deployment's choice.
		if rest := strings.ReplaceAll(string(text), "NYT::NFlow::TAsyncQueueSink", ""); err != nil || strings.Contains(rest, "::") {
			t.Errorf("%v:\n%s", err, text)
		}
	})
}

// mapper is the set-up of a computation that makes one message of each.
func mapper[In, Out any](job *flow.Job, input, output string, convert func(*flow.Context, In) (Out, error)) error {
	out := flow.NewOutput[Out](job, output)
	flow.NewInput[In](job, input).OnMessage(func(ctx *flow.Context, in In) error {
		converted, err := convert(ctx, in)
		out.Emit(ctx, converted)
		return err
	})
	return nil
}
