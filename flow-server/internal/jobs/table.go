// Package jobs is the table of a companion's jobs, which the worker puts and removes.
//
// Putting a job makes its plan (package plan) and its runner (package batch). [Table.Process] finds
// a batch's job, waits for that job's lock, leases its resources, and hands the batch to the runner.
// Jobs share no lock on that path.
package jobs

import (
	"context"
	"fmt"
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
	entries sync.Map // guid.GUID to *entry

	counting sync.Mutex
	count    int
}

// entry lets the batches of one job id run one at a time. It lasts as long as the id has a job or a
// batch, so that this also holds while the job is replaced, or removed and put again.
type entry struct {
	// jobLock is full while a batch runs. It is a channel, so that a batch can give up waiting.
	jobLock chan struct{}

	mu      sync.Mutex
	job     *job
	batches int
	dropped bool
}

// NewTable returns an empty table.
func NewTable(catalog *plan.Catalog, store *resource.Store, services *host.Services, options Options) *Table {
	t := &Table{Options: options, catalog: catalog, store: store, services: services, metrics: map[string]func() *monitor.Computation{}}
	for _, c := range catalog.Computations {
		t.metrics[c.ID] = sync.OnceValue(func() *monitor.Computation { return services.Metrics.Computation(c.ID) })
	}
	return t
}

// update changes the entry of an id under its mutex.
func (t *Table) update(id guid.GUID, change func(*entry)) {
	e := t.lockEntry(id)
	defer e.mu.Unlock()
	change(e)
	e.dropped = e.job == nil && e.batches == 0
	if e.dropped {
		t.entries.Delete(id)
	}
}

func (t *Table) lockEntry(id guid.GUID) *entry {
	for {
		found, ok := t.entries.Load(id)
		if !ok {
			found, _ = t.entries.LoadOrStore(id, &entry{jobLock: make(chan struct{}, 1)})
		}
		e := found.(*entry)
		e.mu.Lock()
		if !e.dropped {
			return e
		}
		e.mu.Unlock()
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

func (t *Table) replace(id guid.GUID, j *job) {
	t.counting.Lock()
	defer t.counting.Unlock()
	t.update(id, func(e *entry) {
		if e.job != nil {
			t.count--
		}
		if j != nil {
			t.count++
		}
		e.job = j
	})
	t.services.Metrics.SetJobCount(t.count)
}

func (t *Table) all() (jobs []*job) {
	for _, found := range t.entries.Range {
		e := found.(*entry)
		e.mu.Lock()
		if e.job != nil {
			jobs = append(jobs, e.job)
		}
		e.mu.Unlock()
	}
	return jobs
}

// IDs lists the jobs, in any order.
func (t *Table) IDs() (ids []guid.GUID) {
	for _, j := range t.all() {
		ids = append(ids, j.id)
	}
	return ids
}

// Status describes the jobs for the status page.
func (t *Table) Status() (jobs []monitor.JobStatus) {
	for _, j := range t.all() {
		jobs = append(jobs, j.status())
	}
	slices.SortFunc(jobs, func(a, b monitor.JobStatus) int {
		return strings.Compare(a.ComputationID+" "+a.ID, b.ComputationID+" "+b.ID)
	})
	return jobs
}
