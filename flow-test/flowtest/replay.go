package flowtest

import (
	"context"
	"errors"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/replay"
)

// Replay runs a batch that a companion has captured, and fails the test with the batch's error for
// as long as the code fails it. Otherwise it logs and returns the outputs and state changes. There
// is no deadline, so a debugger may stop in a handler.
//
// The file has the specs, so no config is read. The options that apply are [Fake], [HTTP],
// [AllowUnsafeHTTP], [Parameters], [DynamicParameters] and [Spec]. A resource that is not faked
// really loads. The shared HTTP clients send only GET, HEAD, OPTIONS and TRACE to real services.
func Replay(t TB, file string, code flow.Component, options ...Option) *replay.Result {
	t.Helper()
	batch, err := capture.Read(file)
	must(t, err)
	registry, s := registryOf(code), newSettings(options)
	units := map[string]*capture.Unit{}
	for _, unit := range append(batch.Resources, batch.Computation) {
		units[unit.ID] = unit
		for _, path := range unit.Masked {
			t.Logf("the capture has %s of %q masked; flowtest.Parameters, DynamicParameters or Spec can set it", strings.Join(path, "."), unit.ID)
		}
	}
	must(t, s.applyToCapture(units, batch.Resources, registry))
	server := &companion{code: registry, logger: newLogger(t), replays: true}
	result, err := replay.Run(context.Background(), batch, server, nil, s.handler != nil || s.allowUnsafeHTTP)
	if err != nil {
		t.Fatalf("replaying %s: %v\nwhen it was captured: %s", file, err, batch.Error)
	}
	t.Logf("%s succeeds:\n%v", file, result)
	return result
}

func (s *settings) applyToCapture(units map[string]*capture.Unit, resources []*capture.Unit, code *driver.Registry) error {
	if s.overlays != nil || s.schemas != nil || s.only != nil || s.keyBy != nil || s.swift || s.chaos || !s.start.IsZero() {
		return errors.New("flowtest.Replay takes only the options Fake, HTTP, AllowUnsafeHTTP, Parameters, DynamicParameters and Spec")
	}
	for _, edit := range s.edits {
		id, err := resolve("computation or resource", edit.id, units)
		if err != nil {
			return err
		}
		entry := units[id].Spec
		if edit.dynamic {
			entry = units[id].DynamicSpec
		}
		if err := edit.applyTo(entry); err != nil {
			return err
		}
	}
	if s.handler != nil {
		fakeHTTP(code, s.handler)
	}
	hosted := map[string]bool{}
	for _, resource := range resources {
		if fakeResource(resource.ID, resource.Spec, s.fakes, hosted) {
			resource.Uses = nil
		}
	}
	return registerFakes(code, s.fakes, hosted)
}
