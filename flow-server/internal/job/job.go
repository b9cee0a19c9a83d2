package job

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/proto/companionpb"
)

// Job is what a set-up function declared, bound to one job's spec and streams.
type Job struct {
	id          guid.GUID
	idText      string
	computation string
	spec        *spec.Computation
	dynamicSpec *yson.Node // only if batches are captured
	swift       bool
	host        *host.Host
	labels      context.Context // for profiles
	references  []resource.Reference

	inputs      []*input
	inputOf     map[string]*input // by stream
	outputs     []*output
	timers      map[string]*timer
	states      []*state
	keys        []*keyReader
	bindings    []*binding
	onVisit     func(*driver.Call) error
	concurrency int
	// targets are the output and timer streams that have a handle.
	targets []string

	keyed   bool // a batch must number its distinct keys
	grouped bool // some handler takes several messages
	guarded bool // some input has OnFailure
	undoes  bool // it is guarded, and has state that a failed call could spoil
	audits  bool // its state is read back and compared

	streams *streamTable

	created                time.Time
	batches, failedBatches atomic.Uint64

	// The rest belongs to the batch that has the job's turn.
	override *streamTable
	lease    resource.Lease
	meter    tuning.Meter
}

func (js *Jobs) newJob(id guid.GUID, computation string, info *companionpb.JobInfo) (*Job, error) {
	static, err := yson.Parse(info.GetSpec())
	if err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	dynamic, err := yson.Parse(info.GetDynamicSpec())
	if err != nil {
		return nil, fmt.Errorf("dynamic_spec: %w", err)
	}
	js.services.Secrets.Learn(static, dynamic)
	parsed, err := spec.ParseComputation(static)
	if err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}

	j := &Job{id: id, idText: id.String(), computation: computation, spec: parsed, created: time.Now(), audits: js.AuditState}
	j.host = js.services.ForJob(computation, j.idText)
	j.labels = pprof.WithLabels(context.Background(), pprof.Labels("computation_id", computation))
	for _, r := range info.GetCompanionResources() {
		j.references = append(j.references, resource.Reference{
			ID: r.GetResourceId(), Generation: r.GetConfigurationGeneration(), Alias: r.GetAlias(),
			Incarnation: guid.GUID{First: r.GetIncarnationId().GetFirst(), Second: r.GetIncarnationId().GetSecond()},
		})
	}

	if js.Captures != nil {
		j.dynamicSpec = dynamic
	}

	declared := j.setUp(js.catalog, dynamic)
	var faults []error
	for _, fault := range declared.faults {
		faults = append(faults, fault)
	}
	var streams []wire.Stream
	for _, s := range info.GetStreams() {
		streams = append(streams, wire.Stream{Name: []byte(s.GetStreamId()), ID: s.GetStreamSpecId(), Schema: s.GetSchema()})
	}
	j.streams, err = j.newStreamTable(streams)
	if err = errors.Join(append(faults, err)...); err != nil {
		return nil, err
	}
	metrics := js.metrics[computation]()
	for _, s := range j.states {
		kind := [...]monitor.StateKind{monitor.InternalState, monitor.ExternalState, monitor.JoinedState}[s.kind]
		s.received = metrics.State(s.name, kind, monitor.Request)
		if s.kind != wire.Joined {
			s.sent = metrics.State(s.name, kind, monitor.Response)
		}
	}
	for _, key := range append(declared.static.unknown(), declared.dynamic.unknown()...) {
		j.host.Logger().Warn("unknown parameter", "name", strings.Join(key.Path, "."))
	}
	return j, nil
}

func (j *Job) status() monitor.JobStatus {
	status := monitor.JobStatus{
		ID: j.idText, ComputationID: j.computation, Created: j.created,
		Batches: j.batches.Load(), FailedBatches: j.failedBatches.Load(),
	}
	for _, r := range j.references {
		status.Resources = append(status.Resources, r.ID)
	}
	return status
}
