package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/batch"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/proto/companionpb"
)

var statuses = [...]companionpb.Status{
	monitor.BatchOK:                     companionpb.Status_STATUS_OK,
	monitor.BatchJobNotFound:            companionpb.Status_STATUS_JOB_NOT_FOUND,
	monitor.BatchResourceNotInitialized: companionpb.Status_STATUS_RESOURCE_NOT_INITIALIZED,
}

// exchange is a batch's request, with what is made for its answer.
type exchange struct {
	request  *wire.Request
	metadata driver.Metadata
	response wire.Response
	stats    monitor.BatchStats
}

// Process runs a batch and returns the encoded response. After an error nothing of it is left.
func (t *Table) Process(ctx context.Context, request *wire.Request, metadata driver.Metadata) (mem.BufferSlice, error) {
	x := &exchange{request: request, metadata: metadata, stats: monitor.BatchStats{
		RequestBytes: request.Size(), HasJobInfo: request.JobInfo != nil,
		Messages: request.Messages, Timers: request.Timers, Visits: request.Visits,
	}}
	// A handler may exit the goroutine, so the batch counts as failed until it is known to have succeeded.
	started, succeeded := time.Now(), false
	defer func() {
		if !succeeded {
			x.stats.Status = monitor.BatchError
			x.response.Discard()
		}
		x.stats.Duration = time.Since(started)
		// Only registered ids become labels, so requests cannot grow the set of series.
		if metrics := t.metrics[string(request.ComputationID)]; metrics != nil {
			metrics().ObserveBatch(x.stats)
		}
	}()
	if err := t.process(ctx, x); err != nil {
		return nil, err
	}
	succeeded = true
	return x.response.Finish(request, statuses[x.stats.Status], x.stats.CPU), nil
}

// process finds the batch's job, and runs the batch under that job's lock.
func (t *Table) process(ctx context.Context, x *exchange) error {
	attached, err := t.putAttached(ctx, x.request)
	if err != nil {
		return err
	}
	known, lock := t.enter(x.request.JobID)
	defer t.leave(x.request.JobID, lock)
	j := cmp.Or(attached, known)
	if j == nil {
		x.stats.Status = monitor.BatchJobNotFound
		return nil
	}
	if j.plan.Computation != string(x.request.ComputationID) {
		return fmt.Errorf("job %v belongs to computation %q, not to %.100q", j.id, j.plan.Computation, x.request.ComputationID)
	}
	if !lock.acquire(ctx) {
		return fmt.Errorf("computation %q: the worker gave up on a batch that was waiting for the one before it, whose handler does not heed its context: %w",
			j.plan.Computation, ctx.Err())
	}
	defer func() { <-lock.held }()
	return t.runLeased(ctx, j, x)
}

// runLeased holds the job's resources while the batch runs inside the modules' wrappers.
func (t *Table) runLeased(ctx context.Context, j *job, x *exchange) (err error) {
	if !t.store.Acquire(&j.lease, j.plan.Resources) {
		x.stats.Status = monitor.BatchResourceNotInitialized
		return nil
	}
	defer j.lease.Release()
	defer j.sendTally(ctx, x.metadata)
	defer func() { t.capture(ctx, j, x.request, err) }()

	run := func(ctx context.Context) error {
		j.run(j.withHorizon(ctx, x.metadata), x.request, &x.response, &x.stats, &err)
		return err
	}
	if !t.services.WrapsBatches() {
		return run(ctx)
	}
	return t.services.RunBatch(ctx, driver.Batch{
		ComputationID: j.plan.Computation, JobID: j.idText, Metadata: x.metadata,
		Messages: x.request.Messages, Timers: x.request.Timers, Visits: x.request.Visits,
	}, run)
}

// acquire is false if ctx ends while another batch holds the lock.
func (l *jobLock) acquire(ctx context.Context) bool {
	select {
	case l.held <- struct{}{}:
		return true
	default:
	}
	select {
	case l.held <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// putAttached registers the job that a batch carries, if it carries one.
func (t *Table) putAttached(ctx context.Context, request *wire.Request) (*job, error) {
	if request.JobInfo == nil {
		return nil, nil
	}
	info := &companionpb.JobInfo{}
	if err := proto.Unmarshal(request.JobInfo, info); err != nil {
		return nil, fmt.Errorf("computation %.100q: job_info: %w", request.ComputationID, err)
	}
	return t.put(ctx, request.JobID, string(request.ComputationID), info)
}

// capture saves a batch that has failed, unless the worker gave up on it. The batch still has its lease.
func (t *Table) capture(ctx context.Context, j *job, request *wire.Request, cause error) {
	if cause == nil || t.Captures == nil || batch.GivenUp(ctx) {
		return
	}
	path, err := t.Captures.Save(request, cause, j.describe)
	if err != nil {
		j.plan.Host.Logger().Warn("the failing batch is not captured", "error", err)
		return
	}
	j.plan.Host.Logger().Info("the failing batch is captured for flowdev replay", "file", path)
}
