package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestScenario26FirstLoadIsRetried(t *testing.T) {
	const always = 100
	for _, test := range []struct {
		backoff         string
		status          pb.ResourceStatus
		failures, inits int
	}{
		{"", pb.ResourceStatus_RESOURCE_STATUS_ERROR, 1, 2},
		{"", pb.ResourceStatus_RESOURCE_STATUS_NOT_INITIALIZED, always, 6},
		{"invocation_count=3", pb.ResourceStatus_RESOURCE_STATUS_ERROR, always, 4},
		{"", pb.ResourceStatus_RESOURCE_STATUS_NOT_FOUND, always, 1},
		{"", pb.ResourceStatus_RESOURCE_STATUS_UNSUPPORTED, always, 1},
		{"", pb.ResourceStatus_RESOURCE_STATUS_STALE_INCARNATION, always, 1},
	} {
		companion := &fake{}
		companion.tamper = func(_ context.Context, response proto.Message) error {
			if answer, ok := response.(*pb.ResourceExecuteResponse); ok && test.failures > 0 {
				answer.Status, test.failures = &test.status, test.failures-1
			}
			return nil
		}
		succeeds := test.failures < always
		err := pipeline{
			computations: swiftMap,
			resources:    `db={$RESOURCE;always_on=%true;parameters={companion_resource_class=DB;init_backoff={` + test.backoff + `}}}`,
		}.start(t, companion).Start(t.Context())
		equal(t, err == nil, succeeds)
		equal(t, strings.Count(strings.Join(companion.takeLog(), ";"), "init db@0"), test.inits)
	}
}

func TestScenario26Generations(t *testing.T) {
	inits := make(chan string, 10)
	r := pipeline{computations: swiftMap, resources: `db={$RESOURCE;always_on=%true;parameters={companion_resource_class=DB}}`}.start(t,
		&fake{resource: func(argument *yson.Node) error {
			inits <- fmt.Sprintf("%d %d %s", argument.Get("incarnation_generation").Uint, argument.Get("configuration_generation").Uint,
				must(yson.Marshal(argument.Get("dependencies"))))
			return nil
		}})
	r.ok(r.Reconfigure(t.Context(), node(`{resources={db={parameters={size=2}}}}`)))
	equal(t, []string{<-inits, <-inits}, []string{"0 0 []", "0 1 []"})
}

type labelSettings struct {
	Text string `yson:"text"`
}

// label is a resource that joins the text of its dependency, if any, to its own.
type label struct{ text string }

func (l *label) Load(_ context.Context, rc *flow.ResourceContext[struct{}, labelSettings]) error {
	if l.text = rc.Dynamic.Text; l.text == "bad" {
		return errors.New("a bad text")
	}
	if rc.ID() == "db" {
		return nil
	}
	pool, err := flow.Dependency[*label](rc, "pool")
	if err == nil {
		l.text = pool.text + "/" + l.text
	}
	return err
}

func (l *label) Reconfigure(ctx context.Context, rc *flow.ResourceContext[struct{}, labelSettings]) error {
	return l.Load(ctx, rc)
}

func (*label) Unload(context.Context) error { return nil }

// labeller answers each message with its resource's text and its process id.
var labeller = flow.Bundle(
	flow.ResourceClass("App", func() *label { return &label{} }),
	flow.ResourceClass("DB", func() *label { return &label{} }),
	flow.Transform("c", func(job *flow.Job) error {
		mine, out := flow.Use[*label](job, "mine"), flow.NewOutput[entry](job, "out")
		flow.NewInput[entry](job, "in").OnMessage(func(ctx *flow.Context, _ entry) error {
			out.Emit(ctx, entry{mine.Get(ctx).text, int64(os.Getpid())})
			return nil
		})
		return nil
	}),
)

func TestScenario27NewProcessesServeTheLatestValues(t *testing.T) {
	texts := func(db, app string) string {
		return fmt.Sprintf("resources={db={parameters={text=%s}};app={parameters={text=%s}}}", db, app)
	}
	var pids []int
	process := &worker.Process{Command: self(), Env: []string{"LABELLER=1", "GORACE=atexit_sleep_ms=0"}, OnStart: func(pid, _, _ int) { pids = append(pids, pid) }}
	r := pipeline{computations: withResources, resources: resources, dynamic: texts("d1", "r1")}.start(t, process)
	serves := func(text string, process int) {
		t.Helper()
		clear(r.messages)
		r.send("in", event("a", 1))
		equal(t, len(pids), process+1)
		equal(t, r.rows("out"), fmt.Sprintf("[%q;%d]", text, pids[process]))
	}
	serves("d1/r1", 0)
	r.ok(r.Reconfigure(t.Context(), node("{"+texts("d2", "r2")+"}")))
	serves("d2/r2", 0)
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		r.ok(syscall.Kill(pids[i], signal))
		for syscall.Kill(pids[i], 0) == nil {
			time.Sleep(time.Millisecond)
		}
		serves("d2/r2", i+1)
	}

	fails(t, r.Reconfigure(t.Context(), node("{"+texts("bad", "r2")+"}")), `resource "db"`, "a bad text")
	serves("d2/r2", 2)
	r.ok(r.Reconfigure(t.Context(), node("{"+texts("d3", "r2")+"}")))
	serves("d3/r2", 2)
}

func TestResourcesLoadHealAndUnload(t *testing.T) {
	companion := &fake{handle: echo}
	r := pipeline{computations: withResources, resources: resources, dynamic: onePartition}.start(t, companion)
	r.send("in", event("a", 1))
	equal(t, companion.takeLog(), []string{"start", "init db@0", "init db@0", "init app@0", "init db@0", "init app@0", "put c", "batch STATUS_OK"})
	references := companion.batches[0].job.GetCompanionResources()
	equal(t, []*string{references[0].Alias, references[1].Alias}, []*string{new("mine"), nil})

	r.ok(r.Reconfigure(t.Context(), node(`{resources={db={parameters={size=2}}};`+onePartition+`}`)))
	equal(t, companion.takeLog(), []string{"init db@1", "init db@1", "init app@0", "put c"})

	r.ok(companion.Kill())
	r.send("in", event("a", 2))
	equal(t, companion.takeLog(), []string{
		"start", "batch STATUS_JOB_NOT_FOUND", "batch STATUS_RESOURCE_NOT_INITIALIZED", "init db@1", "init app@0", "batch STATUS_OK",
	})
	equal(t, r.rows("out"), `["a";1] ["a";2]`)
	r.ok(r.Close(t.Context()))
	equal(t, companion.takeLog(), []string{"remove", "unload app", "unload db"})
}

func TestRefusedReconfigurationKeepsTheOldSettings(t *testing.T) {
	companion := &fake{handle: echo, resource: func(argument *yson.Node) error {
		if argument.Get("dynamic_spec", "parameters", "bad") != nil {
			return errors.New("no such parameter")
		}
		return nil
	}}
	r := pipeline{computations: withResources, resources: resources}.start(t, companion)
	err := r.Reconfigure(t.Context(), node(`{resources={app={parameters={bad=1}}};computations={c={parameters={mine=5}}}}`))
	fails(t, err, `resource "app": no such parameter`)
	fails(t, r.Reconfigure(t.Context(), node(`{computations={c={skip_if_expression=x}}}`)), "skip_if_expression")
	fails(t, r.Reconfigure(t.Context(), node(`{computations={c={max_rows_per_batch=many}}}`)), "max_rows_per_batch")
	equal(t, r.DynamicSpec().Equal(node(`{resources={app={}};computations={c={parameters={mine=5}}}}`)), true)
	r.send("in", event("a", 1))
	equal(t, must(yson.Parse(companion.batches[0].job.GetDynamicSpec())).Get("parameters", "mine").Int, 5)
}

func TestCloseBeforeStart(t *testing.T) {
	companion := &fake{}
	r := pipeline{computations: withResources, resources: resources}.start(t, companion)
	r.ok(r.Close(t.Context()))
	equal(t, companion.takeLog(), nil)
}
