package spec

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// fault is a finding, with what decides whether it is shown.
type fault struct {
	finding.Finding
	clusterOnly bool
}

// faultLog collects the faults of one reading or one check.
type faultLog struct {
	file   string
	faults []fault
	// unreadable holds the nodes whose value did not parse. Nothing more is said about them.
	unreadable map[*yson.Node]bool
	// trusted marks a spec that a worker has accepted: only a value of the wrong type is a fault.
	trusted bool
	// nowhere stands for every absent value of a trusted spec, which saves most of the allocations.
	nowhere *place
}

// place is a spot in a config, where a value is read and a fault is reported. The value may be absent.
type place struct {
	log    *faultLog
	parent *place
	key    string
	// noun is set where the key is a name that the user chose, and says what it names.
	noun string
	// node is nil for an absent value and for the entity.
	node *yson.Node
	// pos is that of the nearest value that exists.
	pos yson.Position
	// asked lists the keys that were looked up, so that the rest can be called unknown.
	asked []string
	// ignored is the severity of what the runner only logs, unless it is told to abort.
	ignored     finding.Severity
	clusterOnly bool
}

func rootPlace(log *faultLog, root *yson.Node) *place {
	p := &place{log: log, node: root, ignored: finding.Warning}
	if root != nil {
		p.pos = root.Pos
	}
	return p
}

func (p *place) child(key string, node *yson.Node, pos yson.Position) *place {
	if node != nil && node.Kind == yson.KindEntity {
		node = nil
	}
	return &place{log: p.log, parent: p, key: key, node: node, pos: pos, ignored: p.ignored, clusterOnly: p.clusterOnly}
}

// find returns the value under key, with the position that stands for it: a scalar's own, or a container's key.
func (p *place) find(key string) (*yson.Node, yson.Position) {
	if p.node == nil {
		return nil, p.pos
	}
	for _, pair := range p.node.Pairs {
		if pair.Key != key {
			continue
		}
		if pair.Value.Kind == yson.KindMap || pair.Value.Kind == yson.KindList {
			return pair.Value, pair.Pos
		}
		return pair.Value, pair.Value.Pos
	}
	for _, item := range p.node.Items {
		if name := item.Get("name"); item.Text == key || name != nil && name.Text == key {
			return item, item.Pos
		}
	}
	return nil, p.pos
}

// at returns the place under key.
func (p *place) at(key string) *place {
	node, pos := p.find(key)
	if !p.log.trusted {
		p.asked = append(p.asked, key)
	} else if node == nil {
		return p.log.nowhere
	}
	return p.child(key, node, pos)
}

// has reports whether key is present, even as the entity.
func (p *place) has(key string) bool { return p.node.Get(key) != nil }

// entries yields the entries of a map whose keys are names of the given sort, each placed at its key.
func (p *place) entries(noun string) iter.Seq2[string, *place] {
	return func(yield func(string, *place) bool) {
		if p.node == nil {
			return
		}
		for _, pair := range p.node.Pairs {
			entry := p.child(pair.Key, pair.Value, pair.Pos)
			entry.noun = noun
			if !yield(pair.Key, entry) {
				return
			}
		}
	}
}

// names yields the strings of a list, each with its place. A lone string has been refused,
// but counts as listed, so that what refers to it is not blamed as well.
func (p *place) names() iter.Seq2[string, *place] {
	return func(yield func(string, *place) bool) {
		if p.node == nil {
			return
		}
		if p.node.Kind == yson.KindString {
			yield(p.node.Text, p)
		}
		for _, item := range p.node.Items {
			if item.Kind == yson.KindString && !yield(item.Text, p.child(p.key, item, item.Pos)) {
				return
			}
		}
	}
}

// forCluster returns the same place, for faults that do not matter to a local run.
func (p *place) forCluster() *place {
	twin := *p
	twin.clusterOnly = true
	return &twin
}

func (p *place) errorf(format string, args ...any) { p.reportf(finding.Error, format, args...) }

func (p *place) warnf(format string, args ...any) { p.reportf(finding.Warning, format, args...) }

// ignoredf reports what the runner only logs, unless it is told to abort.
func (p *place) ignoredf(format string, args ...any) { p.reportf(p.ignored, format, args...) }

func (p *place) reportf(severity finding.Severity, format string, args ...any) {
	var owners []string
	for above := p; above != nil; above = above.parent {
		if p.log.unreadable[above.node] {
			return
		}
		if above.noun != "" {
			owners = append(owners, fmt.Sprintf("%s %q", above.noun, above.key))
		}
	}
	message := fmt.Sprintf(format, args...)
	if slices.Reverse(owners); len(owners) > 0 {
		message = strings.Join(owners, ", ") + ": " + message
	}
	p.log.faults = append(p.log.faults, fault{finding.New(p.log.file, p.pos, severity, message), p.clusterOnly})
}

// refusef reports a value that cannot be read, and silences the faults that would follow from it.
func (p *place) refusef(format string, args ...any) {
	p.errorf(format, args...)
	p.markUnreadable()
}

func (p *place) markUnreadable() {
	if p.node == nil {
		return
	}
	if p.log.unreadable == nil {
		p.log.unreadable = map[*yson.Node]bool{}
	}
	p.log.unreadable[p.node] = true
}

// findings returns the faults that matter to a local run, or to a cluster.
func (l *faultLog) findings(local bool) []finding.Finding {
	var findings []finding.Finding
	for _, fault := range l.faults {
		if !local || !fault.clusterOnly {
			findings = append(findings, fault.Finding)
		}
	}
	return findings
}
