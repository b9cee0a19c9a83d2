package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func (c *companion) put(p *plan) error {
	b, response := p.batch(), &pb.PutJobResponse{}
	err := c.call(c.t.Context(), "PutJob", &pb.PutJobRequest{RequestId: b.RequestId, JobId: b.JobId, ComputationId: b.ComputationId, JobInfo: b.JobInfo}, response)
	if err == nil && (!proto.Equal(response.RequestId, b.RequestId) || response.GetStatus() != pb.Status_STATUS_OK) {
		return fmt.Errorf("answered %v", response)
	}
	return err
}

func (c *companion) mustPut(p *plan) {
	c.t.Helper()
	if err := c.put(p); err != nil {
		c.t.Fatal(err)
	}
}

func (c *companion) listsOnly(p *plan) {
	c.t.Helper()
	request, response := &pb.ListJobsRequest{RequestId: newGUID()}, &pb.ListJobsResponse{}
	c.must("ListJobs", request, response)
	want := &pb.ListJobsResponse{RequestId: request.RequestId, JobIds: []*pb.Guid{p.id}, ProcessId: new(int64(os.Getpid())), Status: pb.Status_STATUS_OK.Enum()}
	if !proto.Equal(response, want) {
		c.t.Fatalf("listed %v", response)
	}
}

func (c *companion) remove(p *plan) {
	c.t.Helper()
	request, response := &pb.RemoveJobRequest{RequestId: newGUID(), JobId: p.id}, &pb.RemoveJobResponse{}
	if c.must("RemoveJob", request, response); !proto.Equal(request.RequestId, response.RequestId) || response.GetStatus() != pb.Status_STATUS_OK {
		c.t.Fatalf("answered %v", response)
	}
}

// logLines is a log that tests can wait on.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func startLogged(t *testing.T, setup func(*flow.Job) error) (*companion, logLines) {
	log := make(logLines, 100)
	return startWith(t, server.Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, flow.Transform("c", setup)), log
}

func TestCase01InfoListsComputations(t *testing.T) {
	c, response := start(t, flow.Transform("m", each(echo)), flow.Source("s", each(echo))), &pb.CompanionInfoResponse{}
	c.must("CompanionInfo", &pb.CompanionInfoRequest{}, response)
	want := fmt.Sprintf(`{pid=%d;computations={m={computation_id=m;computation_type=transform;supported_state_formats=[simple_row;proto]};
		s={computation_id=s;computation_type=source;supported_state_formats=[simple_row;proto]}}}`, os.Getpid())
	if !must(yson.Parse(response.Payload)).Equal(must(yson.Parse([]byte(want)))) {
		t.Error(showValue(response.Payload))
	}
}

func TestCase02And03UnknownJobHealsFromJobInfo(t *testing.T) {
	c, p := transform(t, each(echo)), &plan{}
	c.expect(p.batch().bare().messages("a"), "STATUS_JOB_NOT_FOUND")
	c.expect(p.batch().messages("a"), "[m1] 7(a,)")
	c.expect(p.batch().bare().messages("b"), "[m1] 7(b,)")
	c.listsOnly(p)
}

type tuning struct {
	Label string        `yson:"label"`
	Wait  time.Duration `yson:"wait"`
}

func (t tuning) Validate() error {
	if t.Wait > time.Hour {
		return errors.New("wait is above an hour")
	}
	return nil
}

func showParameters(job *flow.Job) error {
	static, dynamic := tuning{Label: "none"}, tuning{Wait: time.Second}
	_, _ = job.Parameters(&static), job.DynamicParameters(&dynamic) // ignoring the errors must not help
	return each(func(ctx *flow.Context, _ row, out *flow.Output[row]) error {
		return echo(ctx, row{static.Label, dynamic.Wait.String()}, out)
	})(job)
}

func TestCase04PutJobBringsNewParameters(t *testing.T) {
	c, p := transform(t, showParameters), &plan{}
	c.expect(p.batch().messages("a"), "[m1] 7(none,1s)")
	p.Spec, p.Dynamic = "parameters={label=a};processing_function_parameters={label=b}", `parameters={wait="10s";desired_partition_count=3}`
	c.mustPut(p)
	c.expect(p.batch().bare().messages("a"), "[m1] 7(b,10s)")
	c.listsOnly(p)
}

func TestBadParametersTakeTheJobAway(t *testing.T) {
	c, p := transform(t, showParameters), &plan{}
	c.mustPut(p)
	p.Dynamic = `parameters={wait="2h"}`
	c.refuses(p.batch().messages("a"), "dynamic parameters", "above an hour")
	c.expect(p.batch().bare().messages("a"), "STATUS_JOB_NOT_FOUND")
	p.Dynamic = `parameters={wait=[]}`
	c.refuses(p.batch().messages("a"), "wait")
}

func TestUnknownParameterIsLoggedByName(t *testing.T) {
	c, log := startLogged(t, showParameters)
	c.mustPut(&plan{Spec: "parameters={internal_states=[];label=a;lable=hunter2}"})
	if line := <-log; !strings.Contains(line, "name=lable") || strings.Contains(line, "hunter2") || len(log) > 0 {
		t.Error(line)
	}
}

func TestCase05RemovedJobCanBePutAgain(t *testing.T) {
	c, p := transform(t, each(echo)), &plan{}
	c.mustPut(p)
	c.remove(p)
	c.remove(p)
	c.expect(p.batch().bare().messages("a"), "STATUS_JOB_NOT_FOUND")
	c.mustPut(p)
	c.expect(p.batch().bare().messages("a"), "[m1] 7(a,)")
}

func TestCase07UnknownComputationIsNamed(t *testing.T) {
	err := start(t, flow.Transform("d", each(echo))).put(&plan{})
	if err == nil || !strings.Contains(err.Error(), `no computation "c"`) {
		t.Error(err)
	}
}

func TestCase08UnknownFieldsAndALargeBody(t *testing.T) {
	b, large := (&plan{}).batch(), "k="+strings.Repeat("x", 7<<20)
	b.messages(large, large, large).ProtoReflect().SetUnknown([]byte{0xf8, 0x01, 0x07})
	if groups := transform(t, each(echo)).send(b).GetData().GetOutput(); len(groups) != 3 || len(groups[2].Messages[0].Payload) < 7<<20 {
		t.Errorf("%d groups", len(groups))
	}
}

func TestProcessingFunctionSelectsTheSetUp(t *testing.T) {
	c := start(t, flow.Transform("c", nil), flow.Function("Echo", each(echo)))
	c.expect((&plan{Spec: "processing_function=Echo"}).batch().messages("a"), "[m1] 7(a,)")
	c.refuses((&plan{Spec: "processing_function=Ecko"}).batch().messages("a"), `did you mean "Echo"`)
	c.refuses((&plan{}).batch().messages("a"), "needs a processing_function")
}

func TestRegistrationFaultsSayWhere(t *testing.T) {
	_, err := server.New(server.Config{},
		flow.Transform("a", each(echo)),
		flow.Source("a", each(echo)),
		flow.Function(" ", nil), nil)
	for _, want := range []string{`computation "a" is registered twice: declared at jobs/lifecycle_test.go:`, " and at jobs/lifecycle_test.go:", "blank name", "is nil"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not mention %q", err, want)
		}
	}
}

func TestSetUpFaultsAreReportedTogether(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		flow.NewInput[row](job, "inn")
		flow.NewOutput[struct {
			Extra int `yson:"extra"`
		}](job, "out")
		flow.NewOutput[row](job, "outt")
		flow.NewTimer(job, "alarm")
		flow.Use[*greeter](job, "db")
		job.HTTPClient()
		job.SetConcurrency(0)
		return nil
	})
	c.refuses((&plan{Spec: "key_visitor_streams={sweep={}}"}).batch().messages("a"), `reads "inn"`, `did you mean "in"`, `stream "other" has no handler`,
		"has 0 handlers", "extra", `writes "outt"`, `timer "alarm"`, `resource "db"`, "flowhttp.Module", "SetConcurrency(0)", "OnVisit")
	c.refuses((&plan{Class: spec.SwiftSource}).batch().messages("a"), "flow.Source")
}

func TestBatchOfAnotherComputationIsRefused(t *testing.T) {
	c, p := transform(t, each(echo)), &plan{}
	c.mustPut(p)
	b := p.batch().bare().messages("a")
	b.ComputationId = new("d")
	c.refuses(b, `belongs to computation "c"`)
}

func TestCase26RetryWaitsForItsOriginalEvenAcrossRemoval(t *testing.T) {
	var running, overlaps atomic.Int32
	entered, release := make(chan bool, 2), make(chan bool)
	c, log := startLogged(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		overlaps.Add(running.Add(1) - 1)
		defer running.Add(-1)
		entered <- true
		<-release
		return echo(ctx, in, out)
	}))
	p := &plan{}
	b := p.batch().messages("a")
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		<-entered
		giveUp()
	}()
	if c.call(ctx, "ProcessBatch", b.ProcessBatchRequest, &pb.ProcessBatchResponse{}) == nil {
		t.Fatal("the first attempt succeeded")
	}
	c.remove(p)
	time.AfterFunc(20*time.Millisecond, func() { close(release) })
	c.expect(b, "[m1] 7(a,)")
	if overlaps.Load() != 0 {
		t.Error("two batches of one job ran at once")
	}
	if line := <-log; !strings.Contains(line, "after 1 of 1 inputs") || !strings.Contains(line, "max_rows_per_batch") || !strings.Contains(line, "SetConcurrency") {
		t.Error(line)
	}
}

func TestCPUTimeIsReported(t *testing.T) {
	c, p := transform(t, each(echo)), &plan{}
	for range 40 { // long enough for both ways of measuring
		if cpu := c.send(p.batch().messages("a")).Metrics.GetCpuTimeNs(); cpu <= 0 {
			t.Fatalf("cpu_time_ns is %d", cpu)
		}
	}
}
