package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/proto/companionpb"
)

// maxErrorBytes bounds the text sent to the worker. The log has all of it.
const maxErrorBytes = 4096

var (
	errClosed         = errors.New("the companion is shutting down")
	errNoClass        = errors.New("unknown resource class")
	errNotInitialized = errors.New("not initialized")
	errUnsupported    = errors.New("unsupported command")
	errStale          = errors.New("stale incarnation")
)

// Execute obeys one command of the worker. The end of ctx drops an init that is still waiting for
// its turn, but never an unload, and never reaches a hook. metadata may be nil.
func (s *Store) Execute(ctx context.Context, request *companionpb.ResourceExecuteRequest, metadata driver.Metadata) *companionpb.ResourceExecuteResponse {
	err := s.services.Secrets.Error(s.execute(ctx, request, metadata))
	status, label := statusOf(err)
	s.services.Metrics.ObserveResourceCommand(cmp.Or(commandLabels[request.GetCommand()], "unknown"), label)
	response := &companionpb.ResourceExecuteResponse{RequestId: request.GetRequestId(), Status: &status}
	if err != nil {
		s.report(request.GetResourceId(), err)
		text := host.Abridge(fmt.Sprintf("resource %.256q: %v", request.GetResourceId(), err), maxErrorBytes)
		response.Error = &companionpb.Error{Code: new(int32(1)), Message: &text}
	}
	return response
}

func (s *Store) execute(ctx context.Context, request *companionpb.ResourceExecuteRequest, metadata driver.Metadata) error {
	id := request.GetResourceId()
	switch request.GetCommand() {
	case companionpb.ResourceCommand_RESOURCE_COMMAND_INIT:
		want, err := parseInit(id, request.GetArgument())
		if err != nil {
			return fmt.Errorf("bad init argument: %w", err)
		}
		s.services.Secrets.Learn(want.spec, want.dynamicSpec)
		return s.inTurn(ctx, id, func(e *entry) error { return e.init(want, metadata) })
	case companionpb.ResourceCommand_RESOURCE_COMMAND_UNLOAD:
		incarnation, err := parseUnload(request.GetArgument())
		if err != nil {
			return fmt.Errorf("bad unload argument: %w", err)
		}
		return s.inTurn(context.WithoutCancel(ctx), id, func(e *entry) error {
			e.unload(incarnation, metadata)
			return nil
		})
	}
	return fmt.Errorf("%w %d", errUnsupported, request.GetCommand())
}

// statusOf returns the status for the worker, and its label in the metrics.
func statusOf(err error) (companionpb.ResourceStatus, string) {
	switch {
	case err == nil:
		return companionpb.ResourceStatus_RESOURCE_STATUS_OK, "ok"
	case errors.Is(err, errNoClass):
		return companionpb.ResourceStatus_RESOURCE_STATUS_NOT_FOUND, "resource_not_found"
	case errors.Is(err, errNotInitialized):
		return companionpb.ResourceStatus_RESOURCE_STATUS_NOT_INITIALIZED, "resource_not_initialized"
	case errors.Is(err, errUnsupported):
		return companionpb.ResourceStatus_RESOURCE_STATUS_UNSUPPORTED, "unsupported"
	case errors.Is(err, errStale):
		return companionpb.ResourceStatus_RESOURCE_STATUS_STALE_INCARNATION, "stale_resource_incarnation"
	}
	return companionpb.ResourceStatus_RESOURCE_STATUS_ERROR, "error"
}

// commandLabels name the commands in the metrics.
var commandLabels = map[companionpb.ResourceCommand]string{
	companionpb.ResourceCommand_RESOURCE_COMMAND_INIT:   "init",
	companionpb.ResourceCommand_RESOURCE_COMMAND_UNLOAD: "unload",
}
