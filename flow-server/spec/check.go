package spec

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	model "github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/table"
)

// CheckOptions adapt a check to what is known beyond the config. The zero value checks for a cluster.
type CheckOptions struct {
	// Local checks for a local run. It leaves out what only a cluster needs: its address, the paths of
	// queues and tables, the entrypoint, vanilla and the lock.
	Local bool
	// Sources holds the schemas of source rows where they are known, by "computation/source".
	Sources map[string]*table.Schema
	// Alone is for flowtest. It has the check of package server derive the spec of one computation by itself.
	Alone *Alone
}

// Alone says what a test has chosen for a computation whose inputs nothing writes and whose outputs nothing reads.
type Alone struct {
	Swift bool
	// Key holds the key's columns, for code that does not name them.
	Key []string
}

// Check returns every fault of the config that shows without a cluster and without the code, sorted by position.
func Check(config *Config, options CheckOptions) []Finding {
	given := infer.Schemas{Sources: opaque.UnwrapAll(options.Sources)}
	findings := []Finding{}
	for _, f := range rules.Check(model.FromNode(config.File, config.Root), rules.Options{Local: options.Local, Mistakes: finding.Warning, Schemas: given}) {
		findings = append(findings, findingOf(f))
	}
	return findings
}

// Report is the outcome of checking a config against the code, with the schemas that the code implies.
// In JSON, a schema is a string of YSON text.
type Report struct {
	Findings []Finding `json:"findings"`
	// Derived says that the spec comes from the code. Config is then the complete config, and otherwise the given one.
	Derived bool    `json:"derived,omitempty"`
	Config  *Config `json:"-"`
	// Readers holds the name of each declared source that derivation gave a computation of its own, by that one's id.
	Readers map[string]string `json:"readers,omitempty"`
	// Streams holds the schemas of the streams that the config does not declare, by name.
	Streams map[string]*table.Schema `json:"streams,omitempty"`
	// Sources holds the schemas of source rows, by "computation/source".
	Sources map[string]*table.Schema `json:"sources,omitempty"`
	// Tables holds the non-key columns of state tables, by computation id followed by state name.
	// It also has all the columns of each sorted-table sink that the code declares, by "computation/sink".
	Tables map[string]*table.Schema `json:"tables,omitempty"`
	// ProtoTypes holds the full message names of the external states that are protobuf. Its keys are formed as those of Tables.
	ProtoTypes map[string]string `json:"proto_types,omitempty"`
	// Lock is the text of a lock for this code, for [CompareLocks]. It is empty if the config and the code do not agree.
	Lock string `json:"lock,omitempty"`
}

// Severity says whether a finding stops a pipeline.
type Severity string

const (
	// SeverityError marks what is certain to fail.
	SeverityError Severity = "error"
	// SeverityWarning marks what Flow ignores, or what may be right.
	SeverityWarning Severity = "warning"
)

// Finding is one fault of a config. Line and Column count from 1.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

func findingOf(f finding.Finding) Finding {
	return Finding{f.File, f.Line, f.Column, Severity(f.Severity), f.Message}
}

// Error returns "file:line:column: message", with "warning: " before the message of a warning.
func (f Finding) Error() string {
	return finding.Finding{File: f.File, Line: f.Line, Column: f.Column, Severity: finding.Severity(f.Severity), Message: f.Message}.Error()
}

// HasErrors reports whether any finding is more than a warning.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != SeverityWarning })
}

// Suggest returns `; did you mean "x"?` if name is a near miss of a known name, and "" otherwise.
// Tools end their messages with it, as findings do.
func Suggest(name string, known []string) string { return suggest.Hint(name, known) }
