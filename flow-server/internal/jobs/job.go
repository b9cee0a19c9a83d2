package jobs

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/batch"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/proto/companionpb"
)

// job is one run of one partition of a computation.
type job struct {
	id      guid.GUID
	idText  string
	host    *host.Host
	plan    *plan.Plan
	streams *plan.Streams
	labels  context.Context // for profiles

	created                time.Time
	batches, failedBatches atomic.Uint64

	// The rest belongs to the batch that holds the job's lock.
	runner *batch.Runner
	lease  resource.Lease
	meter  tuning.Meter
}

func (t *Table) newJob(id guid.GUID, computation string, info *companionpb.JobInfo) (*job, error) {
	j := &job{id: id, idText: id.String(), created: time.Now(), meter: tuning.Meter{NoThreadClock: t.NoThreadClocks}}
	j.labels = pprof.WithLabels(context.Background(), pprof.Labels("computation_id", computation))
	described, err := t.readSpecs(info)
	if err != nil {
		return nil, err
	}
	j.host = t.services.ForJob(computation, j.idText)
	described.Computation, described.Host = computation, j.host
	j.plan = t.catalog.Plan(described)

	var listed []wire.Stream
	for _, s := range info.GetStreams() {
		listed = append(listed, wire.Stream{Name: []byte(s.GetStreamId()), ID: s.GetStreamSpecId(), Schema: s.GetSchema()})
	}
	j.streams, err = j.plan.Bind(listed)
	if err := errors.Join(j.plan.Err(), err); err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(j.plan.UnknownStatic, j.plan.UnknownDynamic) {
		described.Host.Logger().Warn("unknown parameter", "name", strings.Join(key.Path, "."))
	}
	j.runner = batch.NewRunner(j.plan, batch.Options{Streams: j.streams, Lease: &j.lease, Metrics: t.metrics[computation](), Audit: t.AuditState})
	return j, nil
}

func (t *Table) readSpecs(info *companionpb.JobInfo) (described plan.Job, err error) {
	static, err := yson.Parse(info.GetSpec())
	if err != nil {
		return described, fmt.Errorf("spec: %w", err)
	}
	described.DynamicSpec, err = yson.Parse(info.GetDynamicSpec())
	if err != nil {
		return described, fmt.Errorf("dynamic_spec: %w", err)
	}
	t.services.Secrets.Learn(static, described.DynamicSpec)
	described.Spec, err = spec.ParseComputation(static)
	if err != nil {
		return described, fmt.Errorf("spec: %w", err)
	}
	for _, r := range info.GetCompanionResources() {
		described.Resources = append(described.Resources, resource.Reference{
			ID: r.GetResourceId(), Generation: r.GetConfigurationGeneration(), Alias: r.GetAlias(),
			Incarnation: guid.GUID{First: r.GetIncarnationId().GetFirst(), Second: r.GetIncarnationId().GetSecond()},
		})
	}
	return described, nil
}

// run runs a batch, and counts it. It sets *err also if a handler exits the goroutine.
func (j *job) run(ctx context.Context, request *wire.Request, response *wire.Response, stats *monitor.BatchStats, err *error) {
	pprof.SetGoroutineLabels(j.labels)
	j.meter.Start(j.plan.Concurrency)
	j.runner.Run(ctx, request, response, func(result batch.Result) {
		stats.CPU, stats.FailedMessages, stats.Progress = j.meter.Stop(), result.SetAside, result.Progress
		pprof.SetGoroutineLabels(context.Background())
		j.batches.Add(1)
		if result.Err != nil {
			j.failedBatches.Add(1)
		}
		*err = result.Err
	})
}

func (j *job) status() monitor.JobStatus {
	status := monitor.JobStatus{
		ID: j.idText, ComputationID: j.plan.Computation, Created: j.created,
		Batches: j.batches.Load(), FailedBatches: j.failedBatches.Load(),
	}
	for _, r := range j.plan.Resources {
		status.Resources = append(status.Resources, r.ID)
	}
	return status
}

// describe returns what a capture needs to put the job again.
func (j *job) describe() *capture.Batch {
	p := j.plan
	described := &capture.Batch{
		Computation: capture.Unit{ID: p.Computation, Spec: p.Spec.Node, DynamicSpec: p.DynamicSpec, Uses: resource.ByAlias(p.Resources)},
		Resources:   j.lease.Describe(),
	}
	for _, s := range j.streams.Listed {
		described.Streams = append(described.Streams, capture.Stream{Name: string(s.Name), ID: s.ID, Schema: s.Schema})
	}
	return described
}
