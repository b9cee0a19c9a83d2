package check

import (
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/spec"
)

// Report is the outcome of a check. Its exported fields are those of [public.Report].
type Report struct {
	Findings []finding.Finding
	Config   *spec.Config
	Derived  bool
	Readers  map[string]string
	infer.Schemas
	Tables     map[string]*table.Schema
	ProtoTypes map[string]string

	catalog *plan.Catalog
	plans   map[string]*plan.Plan
	// lock describes the code. It is nil if the check has failed.
	lock *lock.Lock
}

// Public returns the report as users and tools get it.
func (r Report) Public() public.Report {
	findings := make([]public.Finding, len(r.Findings))
	for i, f := range r.Findings {
		findings[i] = public.Finding{File: f.File, Line: f.Line, Column: f.Column, Severity: public.Severity(f.Severity), Message: f.Message}
	}
	report := public.Report{
		Findings: findings, Streams: opaque.WrapAll(r.Streams), Sources: opaque.WrapAll(r.Sources),
		Tables: opaque.WrapAll(r.Tables), ProtoTypes: r.ProtoTypes, Derived: r.Derived, Readers: r.Readers,
	}
	if r.Config != nil {
		report.Config = public.FromNode(r.Config.File, r.Config.Root)
	}
	if r.lock != nil {
		report.Lock = r.lock.Text()
	}
	return report
}
