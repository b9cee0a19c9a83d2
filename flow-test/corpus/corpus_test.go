package corpus

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

const folder = "../../../shared/corpus/specs"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var scenarios = map[string]struct {
	code flow.Component
	run  func(*testing.T, *flowtest.Pipeline)
}{
	"go_word_count":              {wordCount, countsWords},
	"cpp_companion_word_count":   {functionWordCount, countsLongWords},
	"test_all_states_cpp":        {allStates, usesAllStates},
	"go_shuffle":                 {shuffle, countsEachCopy},
	"test_types_python":          {scalars, keepsScalars},
	"go_wait_click_join":         {clickJoin, joinsClicksInTime},
	"go_static_table_join":       {tableJoin, joinsTheLoadedTable},
	"python_external_state_join": {lookupJoin, joinsTheGivenTable},
	"go_retryable_async_request": {requests, retriesUntilAnswered},
	"java_url_downloader":        {downloader, pacesEachHost},
	"test_resource_cpp":          {greetings("NYT::NFlow::NCompanionTest::T"), followsItsResources},
	"test_resource_java":         {greetings(""), followsItsResources},
}

// Each scenario also runs under chaos, which must change nothing that it asserts.
func TestEveryConfigRunsUnedited(t *testing.T) {
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the configs are not part of the repository: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		scenario, config := scenarios[name], filepath.Join(folder, name+".yson")
		t.Run(name, func(t *testing.T) { scenario.run(t, flowtest.New(t, config, scenario.code)) })
		t.Run(name+"/chaos", func(t *testing.T) { scenario.run(t, flowtest.New(t, config, scenario.code, flowtest.Chaos(1))) })
	}
}

// mapper is the set-up of a computation that makes one message of each.
func mapper[In, Out any](job *flow.Job, convert func(*flow.Context, In) (Out, error)) error {
	out := flow.NewOutput[Out](job, job.Outputs()[0])
	flow.NewInput[In](job).OnMessage(func(ctx *flow.Context, in In) error {
		converted, err := convert(ctx, in)
		out.Emit(ctx, converted)
		return err
	})
	return nil
}
