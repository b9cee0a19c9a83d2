// Package finding says what is wrong with a config, and where.
//
// A [Finding] has a line and a column, and is what users see. Code that has only a part of the config,
// such as a job's set-up, returns a [Fault] with a path, and the check turns that into a finding.
package finding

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
	// Error marks what is certain to fail.
	Error Severity = "error"
	// Warning marks what is ignored, or works only with a custom flow_server.
	Warning Severity = "warning"
)

// Finding is one fault of a config. Line and Column count from 1.
type Finding struct {
	File     string
	Line     int
	Column   int
	Severity Severity
	Message  string
}

// New returns a finding at a position, which may be unknown. A position that names a file of its own is in that one.
func New(file string, pos yson.Position, severity Severity, message string) Finding {
	message = new(secret.Set).Text(message) // It may quote a URL with a password.
	return Finding{File: cmp.Or(pos.File, file), Line: max(pos.Line, 1), Column: max(pos.Column, 1), Severity: severity, Message: message}
}

// Error returns "file:line:column: message", with "warning: " before the message of a warning.
// A config that comes from no file has no position to show.
func (f Finding) Error() string {
	text := f.Message
	if f.Severity == Warning {
		text = "warning: " + text
	}
	if f.File == "" {
		return text
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, text)
}

// Sort orders findings by position and drops repeats. It reuses the slice.
func Sort(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column,
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

// HasErrors reports whether any finding is more than a warning.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Warning })
}
