// Package jobs is the table of a companion's jobs, which the worker puts and removes.
//
// Putting a job makes its plan (package plan) and its runner (package batch). [Table.Process] finds
// a batch's job, waits for that job's lock, leases its resources, and hands the batch to the runner.
// The table's own mutex is held only to look a job up, never while user code runs.
package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/recorder"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
	"github.com/flowgo/flowgo/proto/companionpb"
)

// Options are the settings of all jobs.
type Options struct {
	// Captures gets the batches that fail. It may be nil.
	Captures *recorder.Folder
	// AuditState makes jobs read their state back and compare it.
	AuditState bool
	// NoThreadClocks keeps batches from being pinned to their threads.
	NoThreadClocks bool
}

// Table holds the jobs of a process.
type Table struct {
	Options
	catalog  *plan.Catalog
	store    *resource.Store
	services *host.Services
	// metrics has an entry for each registered computation, whose series appear once the worker has named it.
	metrics map[string]func() *monitor.Computation

	mu    sync.Mutex
	jobs  map[guid.GUID]*job
	locks map[guid.GUID]*jobLock
}

// jobLock lets the batches of one job id run one at a time. It belongs to the id and not to the job,
// so that this also holds while the job is replaced, or removed and put again.
type jobLock struct {
	// held is full while a batch runs. It is a channel, so that a batch can give up waiting.
	held chan struct{}
	// batches counts those that hold the lock or wait for it, under the table's mutex.
	batches int
}

// NewTable returns an empty table.
func NewTable(catalog *plan.Catalog, store *resource.Store, services *host.Services, options Options) *Table {
	t := &Table{Options: options, catalog: catalog, store: store, services: services, metrics: map[string]func() *monitor.Computation{}}
	t.jobs, t.locks = map[guid.GUID]*job{}, map[guid.GUID]*jobLock{}
	for id := range catalog.Hosted() {
		t.metrics[id] = sync.OnceValue(func() *monitor.Computation { return services.Metrics.Computation(id) })
	}
	return t
}

// enter returns the job of an id, or nil, and the lock of that id. The batch must then call leave.
func (t *Table) enter(id guid.GUID) (*job, *jobLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lock := t.locks[id]
	if lock == nil {
		lock = &jobLock{held: make(chan struct{}, 1)}
		t.locks[id] = lock
	}
	lock.batches++
	return t.jobs[id], lock
}

func (t *Table) leave(id guid.GUID, lock *jobLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lock.batches--
	if lock.batches == 0 && t.jobs[id] == nil {
		delete(t.locks, id)
	}
}

// Put creates or replaces a job. If its set-up fails, the job is gone: the one before it would go
// on with settings that the worker has withdrawn.
func (t *Table) Put(ctx context.Context, id guid.GUID, computation string, info *companionpb.JobInfo) (cpu time.Duration, err error) {
	meter := tuning.Meter{NoThreadClock: t.NoThreadClocks}
	meter.Start(1)
	defer func() { cpu = meter.Stop() }()
	_, err = t.put(ctx, id, computation, info)
	return 0, err
}

func (t *Table) put(ctx context.Context, id guid.GUID, computation string, info *companionpb.JobInfo) (*job, error) {
	j, err := t.newJob(id, computation, info)
	if ctx.Err() != nil {
		// A later call may already have put a newer job.
		return nil, ctx.Err()
	}
	t.replace(id, j)
	if err != nil {
		return nil, fmt.Errorf("computation %q cannot start: %w", computation, err)
	}
	return j, nil
}

// Remove forgets a job. A batch that it is running goes on.
func (t *Table) Remove(id guid.GUID) { t.replace(id, nil) }

// replace removes the job if j is nil.
func (t *Table) replace(id guid.GUID, j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.jobs[id] = j
	if j == nil {
		delete(t.jobs, id)
	}
	if lock := t.locks[id]; lock != nil && lock.batches == 0 {
		delete(t.locks, id)
	}
	t.services.Metrics.SetJobCount(len(t.jobs))
}

// IDs lists the jobs, in any order.
func (t *Table) IDs() []guid.GUID {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.jobs))
}

// Status describes the jobs for the status page.
func (t *Table) Status() (jobs []monitor.JobStatus) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		jobs = append(jobs, j.status())
	}
	slices.SortFunc(jobs, func(a, b monitor.JobStatus) int {
		return strings.Compare(a.ComputationID+" "+a.ID, b.ComputationID+" "+b.ID)
	})
	return jobs
}
