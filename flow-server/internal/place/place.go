// Package place walks a config's YSON tree, reads its values and reports findings where they belong.
//
// A [Place] is a spot in the tree. Its value may be absent, so a walk needs no checks for nil, and a
// finding about a missing key points at the nearest value that exists. All places of one walk share
// a log of findings. A message starts with the named entries above its place, as in
// `computation "sum", sink "out": `.
//
// A reader such as [Place.Text] returns a fallback for a value that it refuses, and marks that value
// unreadable. Nothing more is then said about it or about anything below it, so one mistake gives one finding.
package place

import (
	"cmp"
	"iter"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// Place is a spot in a config, where a value is read and a finding is reported.
type Place struct {
	Parent *Place
	Key    string
	// Node is nil for an absent value and for the entity.
	Node *yson.Node
	// Ignored is the severity of what the runner only logs unless it is told to abort. The places below inherit it.
	Ignored finding.Severity
	// Switch is the top-level key that tells it so. It is inherited too.
	Switch string

	log *log
	pos yson.Position
	// null is the entity, if that is the value.
	null *yson.Node
	// noun is set where Key is a name that the user chose, and says what it names.
	noun string
	// known lists the keys that were looked up, so that the rest can be called unknown.
	known       []string
	clusterOnly bool
}

// Root starts a walk of a file's tree. Messages call the whole tree by the given name.
func Root(file, name string, root *yson.Node) *Place {
	p := &Place{Key: name, Node: root, Ignored: finding.Warning, log: &log{file: file}}
	if root != nil {
		p.pos = root.Pos
	}
	return p
}

// TrustedRoot starts a walk of a spec that a worker has accepted. There only a value of the wrong type
// is a fault, since a newer worker may know keys, members and ranges that we do not.
func TrustedRoot(name string, root *yson.Node) *Place {
	p := Root("", name, root)
	p.log.absent = &Place{log: p.log}
	return p
}

// Trusted reports whether the walk began at a [TrustedRoot].
func (p *Place) Trusted() bool { return p.log.absent != nil }

// Child returns the place of a value that p holds in some other way than under a key.
// A value that is from no file has no position, and takes that of p.
func (p *Place) Child(key string, node *yson.Node, pos yson.Position) *Place {
	child := &Place{Parent: p, Key: key, Node: node, Ignored: p.Ignored, Switch: p.Switch, log: p.log, pos: cmp.Or(pos, p.pos), clusterOnly: p.clusterOnly}
	if node != nil && node.Kind == yson.KindEntity {
		child.Node, child.null = nil, node
	}
	return child
}

// At returns the place that the keys lead to. In a list, a key selects the string that equals it, or the column of that name.
func (p *Place) At(keys ...string) *Place {
	for _, key := range keys {
		node, pos := p.find(key)
		if !p.Trusted() {
			p.known = append(p.known, key)
		} else if node == nil {
			return p.log.absent
		}
		p = p.Child(key, node, pos)
	}
	return p
}

// find returns the value under key, with the position that stands for it: a scalar's own, or a container's key.
func (p *Place) find(key string) (*yson.Node, yson.Position) {
	node := cmp.Or(p.Node, &noNode)
	for _, pair := range node.Pairs {
		if pair.Key != key {
			continue
		}
		if pair.Value.Kind == yson.KindMap || pair.Value.Kind == yson.KindList {
			return pair.Value, pair.Pos
		}
		return pair.Value, pair.Value.Pos
	}
	for _, item := range node.Items {
		if name := item.Get("name"); item.Text == key || name != nil && name.Text == key {
			return item, item.Pos
		}
	}
	return nil, p.pos
}

// noNode stands in for an absent value, as it has no pairs and no items.
var noNode yson.Node

// Named marks p as an entry that the user named, and returns it. The noun says what it is, such as "sink".
func (p *Place) Named(noun string) *Place {
	p.noun = noun
	return p
}

// ForCluster returns the same place, for findings that do not matter to a local run.
func (p *Place) ForCluster() *Place {
	twin := *p
	twin.clusterOnly = true
	return &twin
}

// IsFromCode reports whether the value was derived, and so has a line of Go for its position.
func (p *Place) IsFromCode() bool { return strings.HasSuffix(p.pos.File, ".go") }

// HasContent reports whether there is a value, and it is not an empty map or list.
func (p *Place) HasContent() bool {
	n := p.Node
	return n != nil && (n.Kind != yson.KindMap && n.Kind != yson.KindList || len(n.Pairs)+len(n.Items) > 0)
}

// Entries yields the entries of a map, each placed at its key and named by the noun, which may be empty.
func (p *Place) Entries(noun string) iter.Seq2[string, *Place] {
	return func(yield func(string, *Place) bool) {
		for _, pair := range cmp.Or(p.Node, &noNode).Pairs {
			if !yield(pair.Key, p.Child(pair.Key, pair.Value, pair.Pos).Named(noun)) {
				return
			}
		}
	}
}

// Each yields the entries of a map in the order of the file, each with what the model made of it.
func Each[T any](p *Place, noun string, model map[string]T) iter.Seq2[*Place, T] {
	return func(yield func(*Place, T) bool) {
		for name, entry := range p.Entries(noun) {
			if part, found := model[name]; found && !yield(entry, part) {
				return
			}
		}
	}
}

// Items returns the places of a list's items. Messages call each by the given key.
func (p *Place) Items(key string) []*Place {
	var items []*Place
	for _, item := range cmp.Or(p.Node, &noNode).Items {
		items = append(items, p.Child(key, item, item.Pos))
	}
	return items
}

// Names yields the strings of a list, each with its place. A lone string has been refused,
// but counts as listed, so that what refers to it is not blamed as well.
func (p *Place) Names() iter.Seq2[string, *Place] {
	return func(yield func(string, *Place) bool) {
		node := cmp.Or(p.Node, &noNode)
		if node.Kind == yson.KindString {
			yield(node.Text, p)
		}
		for _, item := range node.Items {
			if item.Kind == yson.KindString && !yield(item.Text, p.Child(p.Key, item, item.Pos)) {
				return
			}
		}
	}
}
