package lock_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

func reading(input string, parts ...part) func(*flow.Job) error {
	return func(job *flow.Job) error {
		flow.NewInput[order](job, input).OnMessage(func(*flow.Context, order) error { return nil })
		for _, declare := range parts {
			declare(job)
		}
		return nil
	}
}

func TestChangesOfTables(t *testing.T) {
	type plain = total[int64]
	two := func(a, b string) flow.Component {
		return flow.Bundle(flow.FromQueue[order]("orders"), flow.FromQueue[order]("sales"),
			flow.Transform(a, reading("orders", keyBy("user"), state[plain]("/t"))),
			flow.Transform(b, reading("sales", keyBy("shop"), state[sum[string]]("/t"))))
	}
	paths := func(a, b string) flow.Component {
		return configured{two(a, b), fmt.Sprintf(`{spec = {computations = {%s = {external_state_managers = {"/t" = {parameters = {path = "//other"}}}}}}}`, b)}
	}
	runCases(t, false, []upgradeCase{
		{"a wider column", steps(bill(state[total[int32]]("/t")), bill(state[plain]("/t"))), want("warning: .*alter the table first")},
		{"a column that was whole", steps(bill(state[total[int32]]("/t")), bill(state[total[float64]]("/t"))), want("retype/bill//t/total.")},
		{"a wider number inside a column", steps(bill(state[total[total[int32]]]("/t")), bill(state[total[total[float64]]]("/t"))), nil},
		{"a message has no columns", steps(bill(state[wrapperspb.Int32Value]("/t")), bill(state[durationpb.Duration]("/t"))), nil},
		{"a renamed table", steps(bill(state[plain]("/t")), bill(state[plain]("/u"))), want("unless the config gives that the same path")},
		{"two computations with one name for their tables", steps(paths("a", "b"), paths("d", "c")), nil},
	})
}

func TestSourcesThatSwapLoseTheirState(t *testing.T) {
	sources := func(first, second string, parts ...part) flow.Component {
		return flow.Bundle(flow.FromQueue[order]("orders"), flow.FromQueue[order]("sales"),
			flow.Source("a", reading(first, parts...)), flow.Source("b", reading(second)))
	}
	s := state[int64]("s")
	runCases(t, false, []upgradeCase{
		{"without state", steps(sources("orders", "sales"), sources("sales", "orders")), nil},
		{"with state", steps(sources("orders", "sales", s), sources("sales", "orders", s)), want(`moves to "b", so Flow deletes its partitions' state \["s"\]`)},
	})
}

// fullConfig is what bill derives, but with a reader and a hash of its own.
func fullConfig(hash string, parts ...part) flow.Component {
	const config = `{spec = {
		computations = {
			reader = {
				computation_class_name = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";
				output_stream_ids = [orders];
				source_streams = {in = {source_class_name = "NYT::NFlow::TQueueSource"; parameters = {queue_path = "<cluster=c>//q"; consumer_path = "<cluster=c>//c"}}};
			};
			bill = {
				computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation";
				input_stream_ids = [orders];
				group_by_schema = [{name = hash; type = uint64; required = %%true; expression = %q}; {name = user; type = string}];
				parameters = {internal_states = [s]};
				external_state_managers = {"/t" = {external_state_manager_class_name = "NYT::NFlow::TSimpleExternalStateManager"; parameters = {path = "//t"}}};
				required_resource_ids = {CompanionManager = {worker = %%true; controller = %%false}};
			};
		};
		resources = {CompanionManager = {resource_class_name = "NYT::NFlow::NCompanion::TCompanionManager"}};
	}}`
	return configured{flow.Transform("bill", reading("orders", parts...)), fmt.Sprintf(config, hash)}
}

func TestAMoveFromAFullConfigToADerivedOne(t *testing.T) {
	s, table := state[int64]("s"), state[total[int64]]("/t")
	const reader = `warning: .*source "in" gives way to "read_orders".*the same queue_path and consumer_path`
	runCases(t, false, []upgradeCase{
		{"the same key", steps(fullConfig("farm_hash( [user] )", s, table), bill(s, table)), want(reader)},
		{"another hash", steps(fullConfig("farm_hash(user, user)", s, table), bill(s, table)), want("rekey/bill.", reader)},
		{"a state is left behind", steps(fullConfig("farm_hash(user)", s, table), bill(table)), want("drop-state/bill/s", reader)},
	})
}

// BenchmarkJudge reads a lock, and judges code in which every computation is renamed. Its time should be linear in their number.
func BenchmarkJudge(b *testing.B) {
	for _, count := range []int{200, 2000} {
		named := func(prefix string) *lock.Stored {
			var code []flow.Component
			for i := range count {
				id := fmt.Sprint(i)
				code = append(code, flow.FromQueue[order](id), flow.Source(prefix+id, reading(id)))
			}
			return lockOf(b, flow.Bundle(code...))
		}
		text, now := named("old").Text(), named("new")
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if findings := lock.Judge(parse(b, text), &now.Lock, lock.Options{}).Findings; findings != nil {
					b.Fatal(findings)
				}
			}
		})
	}
}
