package job

import (
	"errors"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// maxConcurrency is far above what a batch of keys can use, and below what would exhaust memory.
const maxConcurrency = 10_000

// setup is the driver.Job that a set-up function declares its handles on.
type setup struct {
	*host.Host
	job             *Job
	static, dynamic parameters
	parameterTypes  []reflect.Type
	faults          []*finding.Fault
	returned        bool
	succeeded       bool
}

// setUp runs the computation's set-up function, and checks what it declared against the spec.
func (j *Job) setUp(catalog *Catalog, dynamic *yson.Node) *setup {
	j.inputOf, j.timers, j.concurrency, j.swift = map[string]*input{}, map[string]*timer{}, 1, j.spec.Class.IsSwift()
	s := &setup{
		Host: j.host, job: j,
		static:  newParameters(j.spec.Node, spec.WorkerParameters()),
		dynamic: newParameters(dynamic, spec.WorkerDynamicParameters()),
	}
	function, fault := catalog.setupOf(j.computation, j.spec)
	if fault != nil {
		s.faults = append(s.faults, fault)
		return s
	}
	err := s.call(function)
	s.returned, s.succeeded = true, err == nil
	for _, fault := range j.host.Faults() {
		s.faults = append(s.faults, &finding.Fault{Err: fault})
	}
	if err == nil {
		s.checkHandlers()
	} else if !slices.ContainsFunc(s.faults, func(f *finding.Fault) bool { return errors.Is(err, f.Err) }) {
		s.faults = append(s.faults, finding.Faultf(nil, "set-up failed: %w", err))
	}
	for _, in := range j.inputs {
		j.grouped = j.grouped || in.onMessage == nil
		j.guarded = j.guarded || in.onFailure != nil
	}
	j.undoes = j.guarded && slices.ContainsFunc(j.states, (*state).isWritable)
	j.audits = j.audits && len(j.states) > 0
	for _, st := range j.states {
		st.watch()
	}
	j.keyed = j.grouped || j.concurrency > 1 || len(j.states)+len(j.keys) > 0
	return s
}

func (s *setup) call(function driver.Setup) (err error) {
	defer host.Recover(&err)
	return function(s)
}

// declaring starts each declaration. A running job's handles must not change under its batches.
func (s *setup) declaring() {
	if s.returned {
		panic("flow: handles, handlers and metrics are declared in the set-up function, and that has returned")
	}
}

func (s *setup) fault(key, format string, args ...any) {
	s.faults = append(s.faults, finding.Faultf([]string{key}, format, args...))
}

// entryFault is fault for one name of the list or map under key.
func (s *setup) entryFault(key, name, format string, args ...any) {
	s.faults = append(s.faults, finding.Faultf([]string{key, name}, format, args...))
}

// checkHandlers makes sure that no input would be dropped in silence.
func (s *setup) checkHandlers() {
	j := s.job
	for _, stream := range s.Inputs() {
		if j.inputOf[stream] == nil {
			s.entryFault(s.inputsKey(), stream, "stream %q has no handler; read it with flow.NewInput", stream)
		}
	}
	for _, in := range j.inputs {
		if in.handlers != 1 {
			s.fault(s.inputsKey(), "the input of %q has %d handlers; give it one of OnMessage, OnKey and OnBatch", in.streams, in.handlers)
		}
		if in.onBatch != nil && j.concurrency > 1 {
			s.fault(s.inputsKey(), "the input of %q has OnBatch, which takes all keys at once and so cannot go with SetConcurrency", in.streams)
		}
	}
	for _, stream := range sortedKeys(j.spec.Timers) {
		if t := j.timers[stream]; j.spec.Class == spec.Transform && (t == nil || t.onFire == nil) {
			s.entryFault("timer_streams", stream, "timer stream %q has no handler; use flow.NewTimer(job, %[1]q).OnFire", stream)
		}
	}
	if len(j.spec.Visitors) > 0 && j.spec.Class == spec.Transform && j.onVisit == nil {
		s.fault("key_visitor_streams", "the key visitors %q have no handler; use job.OnVisit", sortedKeys(j.spec.Visitors))
	}
}

func (s *setup) inputsKey() string {
	if s.job.spec.Class.IsSource() {
		return "source_streams"
	}
	return "input_stream_ids"
}

// target returns the index of an output or timer stream among the job's targets.
func (s *setup) target(stream string) int {
	if !slices.Contains(s.job.targets, stream) {
		s.job.targets = append(s.job.targets, stream)
	}
	return slices.Index(s.job.targets, stream)
}

func (s *setup) ComputationID() string { return s.job.computation }
func (s *setup) Inputs() []string      { return s.job.inputStreams() }
func (s *setup) Outputs() []string     { return slices.Sorted(slices.Values(s.job.spec.Outputs)) }

func (j *Job) inputStreams() []string {
	streams := append(sortedKeys(j.spec.Sources), j.spec.Inputs...)
	slices.Sort(streams)
	return streams
}

// Instrument is a declaration like any other. After the set-up, nobody would report its faults.
func (s *setup) Instrument(metric driver.Metric) driver.Instrument {
	s.declaring()
	return s.Host.Instrument(metric)
}

func (s *setup) SetConcurrency(keys int) {
	s.declaring()
	if keys < 1 || keys > maxConcurrency {
		s.faults = append(s.faults, finding.Faultf(nil, "SetConcurrency(%d): the number must be from 1 to %d", keys, maxConcurrency))
		return
	}
	s.job.concurrency = keys
}

func (s *setup) OnVisit(handler func(*driver.Call) error) {
	s.declaring()
	if s.job.onVisit != nil {
		s.fault("key_visitor_streams", "OnVisit is called twice; one handler serves all visitors")
	}
	s.job.onVisit = handler
}
