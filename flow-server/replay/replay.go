// Package replay sends a captured batch to a companion again, as the worker did.
//
// [Result] and its parts are for users, who get one from flowtest.Replay. [Run] is for tools.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/capture"
	format "github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	publicspec "github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// stopGrace is how long the companion of an interrupted replay gets to exit.
const stopGrace = 5 * time.Second

// Run starts a companion as the config says, which may be nil. It loads the resources that the batch's
// job needs, runs the batch and stops the companion. No call has a deadline, so a debugger may stop in any.
//
// Unless allowUnsafeHTTP is set, the shared HTTP clients refuse every method that may change something.
func Run(ctx context.Context, batch *capture.Batch, companion worker.Companion, config *publicspec.Config, allowUnsafeHTTP bool) (*Result, error) {
	start := func(ctx context.Context, launch client.Launch) (string, error) {
		launch.Config.Set(format.SafeHTTPKey, &yson.Node{Kind: yson.KindBool, Bool: !allowUnsafeHTTP})
		return companion.Start(ctx, worker.Launch(launch))
	}
	config = cmp.Or(config, &publicspec.Config{})
	c := client.New(spec.FromNode(config.File, config.Root), client.Companion{Start: start, Kill: companion.Kill, Stop: companion.Stop})
	c.Timeout = 0
	c.Retire()
	if err := c.Restart(ctx); err != nil {
		return nil, err
	}
	result, err := send(ctx, c, batch)
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
	}
	return result, errors.Join(err, c.Stop(ctx))
}

func send(ctx context.Context, c *client.Client, batch *capture.Batch) (*Result, error) {
	required := requiredResources(batch)
	if err := c.Load(ctx, required...); err != nil {
		return nil, fmt.Errorf("loading the batch's resources: %w", err)
	}
	static, staticErr := yson.MarshalFormat(batch.Computation.Spec, yson.FormatBinary)
	dynamic, dynamicErr := yson.MarshalFormat(batch.Computation.DynamicSpec, yson.FormatBinary)
	if err := errors.Join(staticErr, dynamicErr); err != nil {
		return nil, err
	}
	request, response := proto.CloneOf(batch.Request), &pb.ProcessBatchResponse{}
	info := request.GetJobInfo()
	info.Spec, info.DynamicSpec, info.CompanionResources = static, dynamic, client.References(required)
	if err := c.Call(ctx, "ProcessBatch", request, response); err != nil {
		return nil, err
	}
	if response.GetStatus() != pb.Status_STATUS_OK {
		return nil, fmt.Errorf("the companion answered %v", response.GetStatus())
	}
	return newResult(batch.Computation.Spec, request, response.GetData())
}

// requiredResources returns those of the computation. A resource that nothing uses any more, such as
// the dependency of a fake, cannot be reached from them.
func requiredResources(batch *capture.Batch) []client.Dependency {
	byID := map[string]*client.Resource{}
	usedBy := func(unit *capture.Unit) (used []client.Dependency) {
		for alias, id := range order.ByKey(unit.Uses) {
			used = append(used, client.Dependency{Resource: byID[id], Alias: alias})
		}
		return used
	}
	for _, unit := range batch.Resources {
		byID[unit.ID] = &client.Resource{
			ID: unit.ID, Incarnation: client.NewGUID(), Spec: unit.Spec, DynamicSpec: unit.DynamicSpec, Revision: unit.Revision,
			Dependencies: usedBy(unit),
		}
	}
	return usedBy(batch.Computation)
}
