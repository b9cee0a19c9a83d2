package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Severity says whether a finding stops a pipeline.
type Severity string

const (
	// SeverityError marks what is certain to fail.
	SeverityError Severity = "error"
	// SeverityWarning marks what is ignored, or works only with a custom flow_server.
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

func newFinding(file string, pos yson.Position, severity Severity, message string) Finding {
	message = new(secret.Set).Text(message) // It may quote a URL with a password.
	return Finding{File: file, Line: max(pos.Line, 1), Column: max(pos.Column, 1), Severity: severity, Message: message}
}

// String returns "file:line:column: message", with "warning: " before the message of a warning.
func (f Finding) String() string {
	if f.Severity == SeverityWarning {
		return fmt.Sprintf("%s:%d:%d: warning: %s", f.File, f.Line, f.Column, f.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

// Finding makes a finding at the node that path leads to from the root, or at the last node on the way that exists.
// In a list, a path element selects the string that equals it, or the column of that name.
func (c *Config) Finding(severity Severity, message string, path ...string) Finding {
	p := rootPlace(&faultLog{}, c.Root)
	for _, key := range path {
		p = p.at(key)
	}
	return newFinding(c.File, p.pos, severity, message)
}

// SortFindings orders findings by position and drops repeats. It reuses the slice.
func SortFindings(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column,
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

// HasErrors reports whether any finding is more than a warning.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != SeverityWarning })
}
