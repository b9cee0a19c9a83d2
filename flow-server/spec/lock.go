package spec

import (
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// CompareLocks is for tools that keep a pipeline's data themselves. It judges the [Report.Lock] of the
// current code against that of the code which stored the data, as for an update that drains. The findings
// are in the named file. Each error ends with the name that accepts its change.
//
// If there is no error, next is the lock to keep with the data. It remembers what was dropped, in case that returns.
func CompareLocks(file, stored, current string, accept []string) (next string, findings []Finding) {
	old, refusal := lock.Parse(file, []byte(stored))
	if refusal != nil {
		return "", []Finding{findingOf(*refusal)}
	}
	now, refusal := lock.Parse("", []byte(current))
	if refusal != nil {
		return "", []Finding{findingOf(*refusal)}
	}
	verdict := lock.Judge(old, &now.Lock, lock.Options{Accept: accept, Command: "--accept"})
	for _, f := range finding.Sort(verdict.Findings) {
		findings = append(findings, findingOf(f))
	}
	return verdict.Next.Text(), findings
}
