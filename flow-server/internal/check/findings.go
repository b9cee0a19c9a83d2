package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// place is a spot in the config, with the name that findings there start with.
type place struct {
	owner string
	path  []string
}

// placeOf returns the entry of a computation or a resource in "spec" or "dynamic_spec".
func placeOf(part, noun, id string) place {
	return place{owner: named(noun, id), path: []string{part, noun + "s", id}}
}

func (p place) at(keys ...string) place { return place{p.owner, slices.Concat(p.path, keys)} }

// dynamicOr returns the dynamic entry if the config has one. The static entry is the next best place to point at.
func (c *checker) dynamicOr(static, dynamic place) place {
	if c.config.Root.Get(dynamic.path...) == nil {
		return static
	}
	return dynamic
}

// add records a finding at p, or at pos if that is known.
func (c *checker) add(severity finding.Severity, p place, pos yson.Position, message string) {
	f := c.config.FindingAt(severity, p.owner+": "+strings.ReplaceAll(message, "\n", "; "), p.path...)
	if pos.Line > 0 {
		f.Line, f.Column = pos.Line, pos.Column
	}
	c.report.Findings = append(c.report.Findings, f)
}

func (c *checker) errorf(p place, format string, args ...any) {
	c.add(finding.Error, p, yson.Position{}, fmt.Sprintf(format, args...))
}

func (c *checker) warnf(p place, format string, args ...any) {
	c.add(finding.Warning, p, yson.Position{}, fmt.Sprintf(format, args...))
}

// fail records an error for each fault that err joins. It does nothing for nil.
func (c *checker) fail(p place, err error) { c.failAfter("", p, err) }

// failAfter is fail with a text before each message.
func (c *checker) failAfter(prefix string, p place, err error) {
	if err == nil {
		return
	}
	if decode, ok := err.(*yson.DecodeError); ok { //nolint:errorlint // The tree is walked here, level by level.
		c.add(finding.Error, p, decode.Pos, prefix+err.Error())
		return
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == err.Error() {
		for _, part := range joined.Unwrap() {
			c.failAfter(prefix, p, part)
		}
		return
	}
	if cause := errors.Unwrap(err); cause != nil {
		if context, ok := strings.CutSuffix(err.Error(), cause.Error()); ok {
			c.failAfter(prefix+context, p, cause)
			return
		}
	}
	c.add(finding.Error, p, yson.Position{}, prefix+err.Error())
}

// hideSecrets is for the errors of set-up functions and Validate methods, which may quote any parameter.
func hideSecrets(findings []finding.Finding, config *spec.Config) {
	var secrets secret.Set
	secrets.LearnEnvironment()
	secrets.Learn(config.Root)
	for i := range findings {
		findings[i].Message = secrets.Text(findings[i].Message)
	}
}

// refuseUnknown reports parameters that nothing reads. The worker's own keys are among the likely ones.
func (c *checker) refuseUnknown(p place, noun string, keys []yson.UnknownKey, workers []string) {
	for _, key := range keys {
		known := key.Known
		if len(key.Path) == 1 {
			known = slices.Concat(known, workers)
		}
		hint := suggest.Hint(key.Path[len(key.Path)-1], known)
		c.add(finding.Error, p, key.Pos, "unknown "+named(noun, strings.Join(key.Path, "/"))+hint)
	}
}
