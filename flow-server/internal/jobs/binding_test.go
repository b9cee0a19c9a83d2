package jobs_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

type greeter struct{ id string }

func (g *greeter) Load(_ context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	g.id = rc.ID()
	return nil
}

func (g *greeter) Unload(context.Context) error { return nil }
func (g *greeter) String() string               { return "hello from " + g.id }

var greeters = flow.ResourceClass("Greeter", func() *greeter { return new(greeter) })

func reference(id, alias string, generation uint64) *pb.ResourceReference {
	r := &pb.ResourceReference{ResourceId: &id, IncarnationId: &pb.Guid{First: new(uint64(1)), Second: new(uint64(0))}, ConfigurationGeneration: &generation}
	if alias != "" {
		r.Alias = &alias
	}
	return r
}

func initRequest(id string, generation uint64) *pb.ResourceExecuteRequest {
	return &pb.ResourceExecuteRequest{RequestId: newGUID(), ResourceId: &id, Command: pb.ResourceCommand_RESOURCE_COMMAND_INIT.Enum(), Argument: fmt.Appendf(nil,
		`{spec={parameters={companion_resource_class=Greeter}};dynamic_spec={};incarnation_id="0-0-0-1";configuration_generation=%du}`, generation)}
}

func (c *companion) initResource(id string, generation uint64) {
	c.t.Helper()
	response := &pb.ResourceExecuteResponse{}
	if c.must("ResourceExecute", initRequest(id, generation), response); response.GetStatus() != pb.ResourceStatus_RESOURCE_STATUS_OK {
		c.t.Fatal(response)
	}
}

func greet[T any](alias string) flow.Component {
	return flow.Transform("c", func(job *flow.Job) error {
		binding := flow.Use[T](job, alias)
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			derived, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return echo(ctx, row{fmt.Sprint(binding.Get(ctx)), fmt.Sprint(binding.Get(derived))}, out)
		})(job)
	})
}

const missing = "STATUS_RESOURCE_NOT_INITIALIZED"

func TestCase06AndScenario24BatchNeedsEveryReference(t *testing.T) {
	c, p := start(t, greeters, greet[fmt.Stringer]("g")), &plan{Resources: []*pb.ResourceReference{reference("a", "", 0), reference("b", "g", 0)}}
	c.expect(p.batch().messages("k"), missing)
	c.initResource("b", 0)
	c.expect(p.batch().messages("k"), missing)
	c.initResource("a", 0)
	c.expect(p.batch().bare().messages("k"), "[m1] 7(hello from b,hello from b)")
	c.initResource("a", 1)
	c.expect(p.batch().bare().messages("k"), missing)
}

func TestOnlyAnAliasOfTheRightTypeResolves(t *testing.T) {
	p := &plan{Resources: []*pb.ResourceReference{reference("a", "", 0), reference("b", "g", 0)}}
	start(t, greeters, greet[*greeter]("a")).refuses(p.batch().messages("k"), `resource "a"`, "no companion resource")
	start(t, greeters, greet[*greeter]("b")).refuses(p.batch().messages("k"), `under the alias "g"`)
	c := start(t, greeters, greet[error]("g"))
	c.initResource("a", 0)
	c.initResource("b", 0)
	c.refuses(p.batch().messages("k"), `alias "g"`, `"Greeter"`, "*jobs_test.greeter", "as error")
}

func TestScenario25QueuedBatchAcquiresAfterItsWait(t *testing.T) {
	entered, release := make(chan bool), make(chan bool)
	c := start(t, greeters, flow.Transform("c", each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		entered <- true
		<-release
		return echo(ctx, in, out)
	})))
	p, answers := &plan{Resources: []*pb.ResourceReference{reference("a", "a", 0)}}, make(chan string)
	send := func(b *batch) {
		response := &pb.ProcessBatchResponse{}
		err := c.call(t.Context(), "ProcessBatch", b.ProcessBatchRequest, response)
		answers <- fmt.Sprint(show(response), err)
	}
	c.initResource("a", 0)
	go send(p.batch().messages("first"))
	<-entered
	go send(p.batch().bare().messages("second"))
	time.Sleep(10 * time.Millisecond) // lets it queue; the answers are the same if it has not
	c.initResource("a", 1)
	close(release)
	got := map[string]bool{<-answers: true, <-answers: true}
	if !got["[[m1] 7(first,)] <nil>"] || !got["["+missing+"] <nil>"] {
		t.Error(got)
	}
}
