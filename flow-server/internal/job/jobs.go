// Package job hosts a companion's jobs and runs their batches.
//
// A batch passes through these files in order: jobs.go finds its job and leases its resources;
// batch.go resolves its streams, keys and state; dispatch.go calls the handlers on a lane; output.go,
// timer.go and state.go take what they produce; commit.go writes that to the response.
package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/recorder"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/proto/companionpb"
)

// Jobs is the table of a process's jobs. Jobs share no lock on the batch path.
type Jobs struct {
	// Captures, if set before the first job, gets the batches that fail.
	Captures *recorder.Folder
	// AuditState, if set before the first job, makes jobs read their state back and compare it.
	AuditState bool

	catalog  *Catalog
	store    *resource.Store
	services *host.Services
	metrics  map[string]func() *monitor.Computation // a computation has series once the worker has named it
	slots    sync.Map                               // guid.GUID to *slot

	counting sync.Mutex
	count    int
}

// slot lets the batches of one job id run one at a time. It lasts as long as the id has a job or a
// batch, so that this also holds while the job is replaced, or removed and put again.
type slot struct {
	turn chan struct{}

	mu      sync.Mutex
	job     *Job
	batches int
	dropped bool
}

// NewJobs returns an empty table.
func NewJobs(catalog *Catalog, store *resource.Store, services *host.Services) *Jobs {
	js := &Jobs{catalog: catalog, store: store, services: services, metrics: map[string]func() *monitor.Computation{}}
	for id := range catalog.computations {
		js.metrics[id] = sync.OnceValue(func() *monitor.Computation { return services.Metrics.Computation(id) })
	}
	return js
}

// update changes the slot of an id under its lock.
func (js *Jobs) update(id guid.GUID, change func(*slot)) {
	for {
		found, ok := js.slots.Load(id)
		if !ok {
			found, _ = js.slots.LoadOrStore(id, &slot{turn: make(chan struct{}, 1)})
		}
		s := found.(*slot)
		s.mu.Lock()
		if s.dropped {
			s.mu.Unlock()
			continue
		}
		change(s)
		if s.dropped = s.job == nil && s.batches == 0; s.dropped {
			js.slots.Delete(id)
		}
		s.mu.Unlock()
		return
	}
}

// Put creates or replaces a job. If its set-up fails, the job is gone: the one before it would go
// on with settings that the worker has withdrawn.
func (js *Jobs) Put(ctx context.Context, id guid.GUID, computation string, info *companionpb.JobInfo) (cpu time.Duration, err error) {
	var meter tuning.Meter
	meter.Start(false)
	defer func() { cpu = meter.Stop() }()
	_, err = js.put(ctx, id, computation, info)
	return 0, err
}

func (js *Jobs) put(ctx context.Context, id guid.GUID, computation string, info *companionpb.JobInfo) (*Job, error) {
	job, err := js.newJob(id, computation, info)
	if ctx.Err() != nil {
		// A later call may already have put a newer job.
		return nil, ctx.Err()
	}
	js.replace(id, job)
	if err != nil {
		return nil, fmt.Errorf("computation %q cannot start: %w", computation, err)
	}
	return job, nil
}

// Remove forgets a job. A batch that it is running goes on.
func (js *Jobs) Remove(id guid.GUID) { js.replace(id, nil) }

func (js *Jobs) replace(id guid.GUID, job *Job) {
	js.counting.Lock()
	defer js.counting.Unlock()
	js.update(id, func(s *slot) {
		if s.job != nil {
			js.count--
		}
		if s.job = job; job != nil {
			js.count++
		}
	})
	js.services.Metrics.SetJobCount(js.count)
}

func (js *Jobs) all() (jobs []*Job) {
	for _, found := range js.slots.Range {
		s := found.(*slot)
		s.mu.Lock()
		if s.job != nil {
			jobs = append(jobs, s.job)
		}
		s.mu.Unlock()
	}
	return jobs
}

// IDs lists the jobs, in any order.
func (js *Jobs) IDs() (ids []guid.GUID) {
	for _, job := range js.all() {
		ids = append(ids, job.id)
	}
	return ids
}

// Status describes the jobs for the status page.
func (js *Jobs) Status() (jobs []monitor.JobStatus) {
	for _, job := range js.all() {
		jobs = append(jobs, job.status())
	}
	slices.SortFunc(jobs, func(a, b monitor.JobStatus) int {
		return strings.Compare(a.ComputationID+" "+a.ID, b.ComputationID+" "+b.ID)
	})
	return jobs
}

// Process runs a batch and returns the encoded response. After an error nothing of it is left.
func (js *Jobs) Process(ctx context.Context, request *wire.Request, metadata driver.Metadata) (mem.BufferSlice, error) {
	var response wire.Response
	started := time.Now()
	stats := monitor.BatchStats{
		RequestBytes: request.Size(), HasJobInfo: request.JobInfo != nil,
		Messages: request.Messages, Timers: request.Timers, Visits: request.Visits,
	}
	// A handler may exit the goroutine, so the batch counts as failed until it is known to have succeeded.
	succeeded := false
	defer func() {
		if !succeeded {
			stats.Status = monitor.BatchError
			response.Discard()
		}
		stats.Duration = time.Since(started)
		// Only registered ids become labels, so requests cannot grow the set of series.
		if metrics := js.metrics[string(request.ComputationID)]; metrics != nil {
			metrics().ObserveBatch(stats)
		}
	}()
	if err := js.process(ctx, request, metadata, &response, &stats); err != nil {
		return nil, err
	}
	succeeded = true
	return response.Finish(request, statuses[stats.Status], stats.CPU), nil
}

var statuses = [...]companionpb.Status{
	monitor.BatchOK:                     companionpb.Status_STATUS_OK,
	monitor.BatchJobNotFound:            companionpb.Status_STATUS_JOB_NOT_FOUND,
	monitor.BatchResourceNotInitialized: companionpb.Status_STATUS_RESOURCE_NOT_INITIALIZED,
}

func (js *Jobs) process(ctx context.Context, request *wire.Request, metadata driver.Metadata, response *wire.Response, stats *monitor.BatchStats) (err error) {
	attached, err := js.putAttached(ctx, request)
	if err != nil {
		return err
	}
	var job *Job
	var turn chan struct{}
	js.update(request.JobID, func(s *slot) { job, turn, s.batches = cmp.Or(attached, s.job), s.turn, s.batches+1 })
	defer js.update(request.JobID, func(s *slot) { s.batches-- })
	if job == nil {
		stats.Status = monitor.BatchJobNotFound
		return nil
	}
	if job.computation != string(request.ComputationID) {
		return fmt.Errorf("job %v belongs to computation %q, not to %.100q", job.id, job.computation, request.ComputationID)
	}

	if !take(ctx, turn) {
		return fmt.Errorf("computation %q: the worker gave up on a batch that was waiting for the one before it, whose handler does not heed its context: %w", job.computation, ctx.Err())
	}
	defer func() { <-turn }()

	if !js.store.Acquire(&job.lease, job.references) {
		stats.Status = monitor.BatchResourceNotInitialized
		return nil
	}
	defer job.lease.Release()
	if js.Captures != nil {
		defer func() { js.capture(ctx, job, request, err) }()
	}

	run := func(ctx context.Context) error {
		job.run(ctx, request, response, stats, func(result error) { err = result })
		return err
	}
	if !js.services.WrapsBatches() {
		return run(ctx)
	}
	return js.services.RunBatch(ctx, driver.Batch{
		ComputationID: job.computation, JobID: job.idText, Metadata: metadata,
		Messages: request.Messages, Timers: request.Timers, Visits: request.Visits,
	}, run)
}

// take waits for a turn, which is nearly always free.
func take(ctx context.Context, turn chan<- struct{}) bool {
	select {
	case turn <- struct{}{}:
		return true
	default:
	}
	select {
	case turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// putAttached registers the job that a batch carries, if it carries one.
func (js *Jobs) putAttached(ctx context.Context, request *wire.Request) (*Job, error) {
	if request.JobInfo == nil {
		return nil, nil
	}
	info := &companionpb.JobInfo{}
	if err := proto.Unmarshal(request.JobInfo, info); err != nil {
		return nil, fmt.Errorf("computation %.100q: job_info: %w", request.ComputationID, err)
	}
	return js.put(ctx, request.JobID, string(request.ComputationID), info)
}
