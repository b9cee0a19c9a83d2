// Package provision writes the sh script that creates what a pipeline needs on its clusters.
//
// Each source, sink and state has a [use] of some path. The uses of one path make an [object], which the
// script creates if it is missing and its whole schema is known. New or not, the script then holds the
// object against each use.
//
//	uses.go       lists the uses in a checked config
//	columns.go    says which types of a column will do for a use
//	objects.go    groups the uses by path, and finds a schema that serves them all
//	script.go     writes the script, as calls of the functions in library.sh
//	compare.awk   is the part of the script that holds a table against a use
package provision

import (
	"errors"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/check"
)

// Script returns the script for a report that has no errors.
func Script(report check.Report) ([]byte, error) {
	s := takeSurvey(report)
	script := writeScript(report.Config, groupUses(s.uses), s.notes)
	// Everything else is escaped, but sh has no way to pass this byte on.
	if strings.Contains(script, "\x00") {
		return nil, errors.New("cluster_url or the cluster of a path has a NUL byte, which no command can be given")
	}
	return []byte(script), nil
}
