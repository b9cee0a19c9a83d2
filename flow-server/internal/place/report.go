package place

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// log collects the findings of one walk.
type log struct {
	file       string
	entries    []entry
	unreadable map[*yson.Node]bool
	// nullable holds the entities that are allowed. It is nil in a walk that allows them all.
	nullable map[*yson.Node]bool
	// absent is set in a trusted walk. It stands for every absent value, which saves most of the allocations.
	absent *Place
}

// entry is a finding with what decides whether it is shown, and how gravely.
type entry struct {
	finding.Finding
	localError bool
	// slip marks a name that Flow ignores, and that most likely stands for one that it knows.
	slip       bool
	unknownKey bool
	at         *Place
}

// Fork returns the same place in a new walk, which starts with the findings of this one.
func (p *Place) Fork() *Place {
	twin := *p
	twin.known = nil
	twin.log = &log{file: p.log.file, entries: slices.Clone(p.log.entries), unreadable: maps.Clone(p.log.unreadable)}
	return &twin
}

// Errorf reports what is certain to fail.
func (p *Place) Errorf(format string, args ...any) { p.Reportf(finding.Error, format, args...) }

// Warnf reports what Flow ignores, or what may be right.
func (p *Place) Warnf(format string, args ...any) { p.Reportf(finding.Warning, format, args...) }

// Ignoredf reports what the runner only logs, unless it is told to abort.
func (p *Place) Ignoredf(format string, args ...any) { p.Reportf(p.Ignored, format, args...) }

// Unknownf is [Place.Ignoredf] for a name, with a hint at what it stands for. That may be empty.
func (p *Place) Unknownf(hint, format string, args ...any) {
	p.add(entry{slip: hint != ""}, p.Ignored, fmt.Sprintf(format, args...)+hint)
}

// WayRound ends an error about an unknown key, which may be one that a newer Flow knows.
func (p *Place) WayRound() string {
	return fmt.Sprintf(" (for a key of a newer Flow, set %s = %%false)", p.Switch)
}

// UnknownKeyf is [Place.Unknownf] for a key. Whenever that is an error, it names the way round.
func (p *Place) UnknownKeyf(hint, format string, args ...any) {
	p.add(entry{slip: hint != "", unknownKey: true}, p.Ignored, fmt.Sprintf(format, args...)+hint)
}

// RefuseSlips makes errors of the unknown names so far that have a hint. Their way round is the [Place.Switch] of p.
func (p *Place) RefuseSlips() {
	for i := range p.log.entries {
		e := &p.log.entries[i]
		if !e.slip || e.Severity == finding.Error {
			continue
		}
		e.Severity = finding.Error
		if e.unknownKey {
			e.Message, e.unknownKey = e.Message+p.WayRound(), false
		}
	}
}

// Forget drops the findings so far at and below a top-level place.
func (p *Place) Forget() {
	p.log.entries = slices.DeleteFunc(p.log.entries, func(e entry) bool {
		top := e.at
		for top.Parent != nil && top.Parent.Parent != nil {
			top = top.Parent
		}
		return top.Key == p.Key
	})
}

// KeepRefusals drops the findings so far, but for those about values that cannot be read.
func (p *Place) KeepRefusals() {
	p.log.entries = slices.DeleteFunc(p.log.entries, func(e entry) bool {
		above := e.at
		for above != nil && !p.log.unreadable[cmp.Or(above.Node, above.null)] {
			above = above.Parent
		}
		return above == nil
	})
}

// Reportf reports a finding of the given severity.
func (p *Place) Reportf(severity finding.Severity, format string, args ...any) {
	p.add(entry{}, severity, fmt.Sprintf(format, args...))
}

// LocalErrorf reports a mistake that a cluster may run with. It stops a local run, and is otherwise a warning.
func (p *Place) LocalErrorf(format string, args ...any) {
	p.add(entry{localError: true}, finding.Warning, fmt.Sprintf(format, args...))
}

// RefuseLocalErrors makes those so far errors for a cluster too.
func (p *Place) RefuseLocalErrors() {
	for i := range p.log.entries {
		if e := &p.log.entries[i]; e.localError {
			e.Severity = finding.Error
		}
	}
}

// Refusef reports a value that cannot be read, and silences the findings that would follow from it.
func (p *Place) Refusef(format string, args ...any) {
	p.Errorf(format, args...)
	p.MarkUnreadable()
}

// MarkUnreadable silences all later findings about the value.
func (p *Place) MarkUnreadable() {
	if p.log.unreadable == nil {
		p.log.unreadable = map[*yson.Node]bool{}
	}
	value := cmp.Or(p.Node, p.null)
	p.log.unreadable[value] = value != nil
}

// Unreadable reports whether the value has been refused.
func (p *Place) Unreadable() bool { return p.log.unreadable[cmp.Or(p.Node, p.null)] }

// Fail reports an error for each one that err joins, with the prefix before its text. One that
// comes from decoding a value of the config is placed at that value. Fail does nothing for nil.
func (p *Place) Fail(prefix string, err error) {
	switch cause := err.(type) { //nolint:errorlint // The tree is walked here, level by level.
	case nil:
		return
	case *yson.DecodeError:
		p = p.Child(p.Key, nil, cause.Pos)
	case interface{ Unwrap() []error }:
		if errors.Join(cause.Unwrap()...).Error() == err.Error() {
			for _, part := range cause.Unwrap() {
				p.Fail(prefix, part)
			}
			return
		}
	case interface{ Unwrap() error }:
		if inner := cause.Unwrap(); inner != nil && strings.HasSuffix(err.Error(), inner.Error()) {
			p.Fail(prefix+strings.TrimSuffix(err.Error(), inner.Error()), inner)
			return
		}
	}
	p.Errorf("%s", strings.ReplaceAll(prefix+err.Error(), "\n", "; "))
}

func (p *Place) add(e entry, severity finding.Severity, message string) {
	separator := ": "
	for above := p; above != nil; above = above.Parent {
		if above.Unreadable() {
			return
		}
		if above.noun != "" {
			message = fmt.Sprintf("%s %q%s%s", above.noun, above.Key, separator, message)
			separator = ", "
		}
	}
	e.Finding, e.at = finding.New(p.log.file, p.pos, severity, message), p
	p.log.entries = append(p.log.entries, e)
}

// Findings returns all that the walk has found for a local run, or for a cluster, in the order of the file.
func (p *Place) Findings(local bool) []finding.Finding {
	var findings []finding.Finding
	for _, e := range p.log.entries {
		if local && e.localError {
			e.Severity = finding.Error
		}
		if e.unknownKey && e.Severity == finding.Error {
			e.Message += e.at.WayRound()
		}
		if !local || !e.at.clusterOnly {
			findings = append(findings, e.Finding)
		}
	}
	return finding.Sort(findings)
}

// Err joins the findings that stop a local run. It is nil if there are none.
func (p *Place) Err() error {
	var errs []error
	for _, f := range p.Findings(true) {
		if f.Severity == finding.Error {
			errs = append(errs, f)
		}
	}
	return errors.Join(errs...)
}
