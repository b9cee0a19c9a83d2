// Package replay sends a captured batch to a companion again, as the worker did.
//
// It is what flowdev replay and flowtest.Replay are made of.
package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// incarnation serves for every resource, since the companion has seen no other.
var incarnation = guid.GUID{First: 1, Second: 1}

// Run loads the resources that the batch's job needs into the newly started companion at addr, sets
// the job up and runs the batch. No call has a deadline of its own, so a debugger may stop in any.
func Run(ctx context.Context, addr string, batch *capture.Batch) (*Result, error) {
	request := &pb.ProcessBatchRequest{}
	if err := proto.Unmarshal(batch.Request, request); err != nil {
		return nil, fmt.Errorf("the captured request: %w", err)
	}
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	resources := needed(batch)
	for _, resource := range resources {
		if err := load(ctx, conn, request.GetRequestId(), resource); err != nil {
			return nil, fmt.Errorf("loading the batch's resources: %w", err)
		}
	}
	if request.JobInfo, err = jobInfo(batch, resources); err != nil {
		return nil, err
	}
	response := &pb.ProcessBatchResponse{}
	if err := call(ctx, conn, "ProcessBatch", request, response); err != nil {
		return nil, err
	}
	if response.GetStatus() != pb.Status_STATUS_OK {
		return nil, fmt.Errorf("the companion answered %v", response.GetStatus())
	}
	return newResult(batch.Computation.Spec, request, response.GetData())
}

// Failure returns the error that the batch was captured with. It hides the secrets in it, which a
// capture from an earlier release may have kept.
func Failure(batch *capture.Batch) string {
	var secrets secret.Set
	for _, unit := range batch.Units() {
		secrets.Learn(unit.Tree())
	}
	return secrets.Text(batch.Error)
}

func call(ctx context.Context, conn *grpc.ClientConn, method string, request, response proto.Message) error {
	if err := conn.Invoke(ctx, "/"+pb.ServiceName+"/"+method, request, response); err != nil {
		return errors.New(status.Convert(err).Message())
	}
	return nil
}

// needed leaves out the resources that nothing uses any more, such as the dependencies of a fake.
func needed(batch *capture.Batch) (resources []capture.Unit) {
	used := map[string]bool{}
	use := func(unit capture.Unit) {
		for _, id := range unit.Uses {
			used[id] = true
		}
	}
	use(batch.Computation)
	for _, resource := range slices.Backward(batch.Resources) {
		if used[resource.ID] {
			use(resource)
			resources = append(resources, resource)
		}
	}
	slices.Reverse(resources)
	return resources
}

func load(ctx context.Context, conn *grpc.ClientConn, requestID *pb.Guid, resource capture.Unit) error {
	version := map[string]any{"incarnation_id": incarnation.String(), "configuration_generation": uint64(0)}
	dependencies := []map[string]any{}
	for _, alias := range slices.Sorted(maps.Keys(resource.Uses)) {
		dependency := map[string]any{"resource_id": resource.Uses[alias], "alias": alias}
		maps.Copy(dependency, version)
		dependencies = append(dependencies, dependency)
	}
	command := map[string]any{"spec": resource.Spec, "dynamic_spec": resource.DynamicSpec, "incarnation_generation": uint64(0), "dependencies": dependencies}
	maps.Copy(command, version)
	argument, err := yson.MarshalFormat(command, yson.FormatBinary)
	if err != nil {
		return err
	}
	response := &pb.ResourceExecuteResponse{}
	err = call(ctx, conn, "ResourceExecute", &pb.ResourceExecuteRequest{
		RequestId: requestID, ResourceId: &resource.ID, Command: pb.ResourceCommand_RESOURCE_COMMAND_INIT.Enum(), Argument: argument,
	}, response)
	if err == nil && response.GetStatus() != pb.ResourceStatus_RESOURCE_STATUS_OK {
		return fmt.Errorf("%s (%v)", response.GetError().GetMessage(), response.GetStatus())
	}
	return err
}

func jobInfo(batch *capture.Batch, resources []capture.Unit) (*pb.JobInfo, error) {
	static, staticErr := yson.MarshalFormat(batch.Computation.Spec, yson.FormatBinary)
	dynamic, dynamicErr := yson.MarshalFormat(batch.Computation.DynamicSpec, yson.FormatBinary)
	info := &pb.JobInfo{Spec: static, DynamicSpec: dynamic}
	for _, stream := range batch.Streams {
		info.Streams = append(info.Streams, &pb.Stream{StreamId: &stream.Name, StreamSpecId: &stream.ID, Schema: stream.Schema})
	}
	aliases := map[string][]*string{}
	for _, alias := range slices.Sorted(maps.Keys(batch.Computation.Uses)) {
		id := batch.Computation.Uses[alias]
		aliases[id] = append(aliases[id], &alias)
	}
	for _, resource := range resources {
		if aliases[resource.ID] == nil {
			aliases[resource.ID] = []*string{nil}
		}
		for _, alias := range aliases[resource.ID] {
			info.CompanionResources = append(info.CompanionResources, &pb.ResourceReference{
				ResourceId: &resource.ID, Alias: alias, ConfigurationGeneration: new(uint64(0)),
				IncarnationId: &pb.Guid{First: new(incarnation.First), Second: new(incarnation.Second)},
			})
		}
	}
	return info, errors.Join(staticErr, dynamicErr)
}
