// Package rpc is the gRPC service that the worker calls.
//
// Every response echoes the request's id and has all its required fields: the worker aborts on a
// wrong id, and reads a missing field as zero. A failure is a gRPC error, as only those carry text.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/jobs"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// maxStatusText fits the worker's 8 KiB of trailers even if every byte is percent-encoded.
	maxStatusText = 2400
	maxPageText   = 4 << 10
	maxLogText    = 64 << 10
)

// Service answers the worker.
type Service struct {
	Catalog   *plan.Catalog
	Jobs      *jobs.Table
	Resources *resource.Store
	Services  *host.Services
}

func (s *Service) processBatch(ctx context.Context, request *batchRequest) (response mem.BufferSlice, err error) {
	defer request.Free()
	tuning.NoteBatch(request.Size())
	call := jobCall{"batch failed", request.ComputationID, request.JobID, request.RequestID}
	err = s.runJobCode(ctx, call, func() (err error) {
		response, err = s.Jobs.Process(ctx, request.Request, metadataOf(ctx))
		return err
	})
	return response, err
}

func (s *Service) putJob(ctx context.Context, request *pb.PutJobRequest) (*pb.PutJobResponse, error) {
	call := jobCall{"job refused", []byte(request.GetComputationId()), guidOf(request.GetJobId()), guidOf(request.GetRequestId())}
	var cpu time.Duration
	err := s.runJobCode(ctx, call, func() (err error) {
		cpu, err = s.Jobs.Put(ctx, call.job, request.GetComputationId(), request.GetJobInfo())
		return err
	})
	if err != nil {
		return nil, err
	}
	return &pb.PutJobResponse{
		RequestId: request.GetRequestId(), JobId: request.GetJobId(), Status: pb.Status_STATUS_OK.Enum(),
		Metrics: &pb.Metrics{AllocatedBytes: new(int64(0)), CpuTimeNs: new(max(cpu, 0).Nanoseconds())},
	}, nil
}

func (s *Service) removeJob(_ context.Context, request *pb.RemoveJobRequest) (*pb.RemoveJobResponse, error) {
	s.Jobs.Remove(guidOf(request.GetJobId()))
	return &pb.RemoveJobResponse{RequestId: request.GetRequestId(), JobId: request.GetJobId(), Status: pb.Status_STATUS_OK.Enum()}, nil
}

func (s *Service) listJobs(_ context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	response := &pb.ListJobsResponse{RequestId: request.GetRequestId(), ProcessId: new(int64(os.Getpid())), Status: pb.Status_STATUS_OK.Enum()}
	for _, id := range s.Jobs.IDs() {
		response.JobIds = append(response.JobIds, &pb.Guid{First: &id.First, Second: &id.Second})
	}
	return response, nil
}

func (s *Service) resourceExecute(ctx context.Context, request *pb.ResourceExecuteRequest) (*pb.ResourceExecuteResponse, error) {
	return s.Resources.Execute(ctx, request, metadataOf(ctx)), nil
}

func (s *Service) companionInfo(context.Context, *pb.CompanionInfoRequest) (*pb.CompanionInfoResponse, error) {
	type computation struct {
		ID      string   `yson:"computation_id"`
		Type    string   `yson:"computation_type"`
		Formats []string `yson:"supported_state_formats"`
	}
	info := struct {
		PID          int                    `yson:"pid"`
		Computations map[string]computation `yson:"computations"`
	}{os.Getpid(), map[string]computation{}}
	for _, c := range s.Catalog.Hosted() {
		entry := computation{c.ID, "transform", []string{"simple_row", "proto"}}
		if c.Source {
			entry.Type = "source"
		}
		info.Computations[c.ID] = entry
	}
	payload, err := yson.MarshalFormat(info, yson.FormatBinary)
	return &pb.CompanionInfoResponse{Payload: payload, Status: pb.Status_STATUS_OK.Enum()}, err
}

func (s *Service) getJfr(context.Context, *pb.GetJfrRequest) (*pb.GetJfrResponse, error) {
	return &pb.GetJfrResponse{
		Status:       pb.Status_STATUS_ERROR.Enum(),
		ErrorMessage: new("a Go companion has no flight recorder; its profiles are on the monitoring port"),
	}, nil
}

// jobCall names a call that runs a job's code, for the log.
type jobCall struct {
	failure      string
	computation  []byte
	job, request guid.GUID
}

// runJobCode runs code that calls the user's, and returns its failure as the worker should get it.
// If the user's code exits the goroutine, nothing can be returned, so the failure is sent at once.
func (s *Service) runJobCode(ctx context.Context, call jobCall, code func() error) (failure error) {
	host.Run(code, func(err error, exited bool) {
		if exited {
			failNow(ctx, s.fail(ctx, call, fmt.Errorf("computation %.200q: %w", call.computation, err)))
		} else if err != nil {
			failure = s.fail(ctx, call, err)
		}
	})
	return failure
}

// fail logs an error, and returns as much of it as the worker can take.
func (s *Service) fail(ctx context.Context, call jobCall, err error) error {
	computation := host.Truncate(string(call.computation), 200)
	text := s.Services.Secrets.Error(err).Error()
	if !s.Services.Quiet || len(text) > maxStatusText {
		s.Services.Logger.Error(call.failure, "computation_id", computation, "job_id", call.job.String(), "request_id", call.request.String(),
			"error", host.Abridge(text, maxLogText))
	}
	s.Services.Metrics.RecordError("computation "+computation, errors.New(host.Abridge(text, maxPageText)))
	return status.Error(codeOf(ctx, err), host.Abridge(text, maxStatusText))
}

// codeOf picks the status code of a failed call. Flow retries a call whatever its code.
func codeOf(ctx context.Context, err error) codes.Code {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		// This answer races with the worker's own timer, so both must say the same.
		return codes.DeadlineExceeded
	case flow.IsTemporary(err):
		return codes.Aborted
	}
	// The embedded worker does not retry this one, and so reports a bug at once.
	return codes.Internal
}

func guidOf(id *pb.Guid) guid.GUID { return guid.GUID{First: id.GetFirst(), Second: id.GetSecond()} }

func metadataOf(ctx context.Context) driver.Metadata {
	return func(key string) string {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
			return values[0]
		}
		return ""
	}
}
