package derive

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// entry is a map of the config that is being completed.
type entry struct {
	d    *deriver
	node *yson.Node
	// site is the position that added values get.
	site yson.Position
	// label starts each finding, as in `computation "count": `.
	label string
}

// from returns the same map, for what the declaration at a site adds.
func (e entry) from(site string) entry {
	e.site = cmp.Or(plan.PositionOf(site), e.site)
	return e
}

// named returns the entry of a computation or a resource in a section of the "spec" or the "dynamic_spec".
func (e entry) named(part, noun, id string) entry {
	e = e.at(part, noun+"s", id)
	e.label = fmt.Sprintf("%s %q: ", noun, id)
	return e
}

// at returns the map that the keys lead to, and adds it if need be.
func (e entry) at(keys ...string) entry {
	for _, key := range keys {
		child := e.get(key)
		if child != nil && child.Kind == yson.KindMap {
			e.node = child
			continue
		}
		if child != nil {
			e.d.errorf(child.Pos, "%s%s must be a map, not %v", e.label, key, child.Kind)
		}
		e.set(key, &yson.Node{Kind: yson.KindMap})
		e.node = e.node.Get(key)
	}
	return e
}

// get returns nil for # too.
func (e entry) get(keys ...string) *yson.Node {
	if n := e.node.Get(keys...); n != nil && n.Kind != yson.KindEntity {
		return n
	}
	return nil
}

func (e entry) has(keys ...string) bool { return e.get(keys...) != nil }

// text returns "" unless there is a string. Reading the finished config reports any other value.
func (e entry) text(keys ...string) string {
	return cmp.Or(e.get(keys...), &yson.Node{}).Text
}

// list returns the sorted strings of a list.
func (e entry) list(keys ...string) (items []string) {
	for _, item := range cmp.Or(e.get(keys...), &yson.Node{}).Items {
		items = append(items, item.Text)
	}
	return distinct(items)
}

// pairs returns the entries of a map.
func (e entry) pairs(keys ...string) []yson.Pair { return cmp.Or(e.get(keys...), &yson.Node{}).Pairs }

// keys returns the sorted keys of a map.
func (e entry) keys(keys ...string) (names []string) {
	for _, pair := range e.pairs(keys...) {
		names = append(names, pair.Key)
	}
	return distinct(names)
}

// set takes a tree, or a value that package yson writes.
func (e entry) set(key string, value any) {
	node, isTree := value.(*yson.Node)
	if !isTree {
		// Only plain values of this package's own come here, and those cannot fail.
		data, _ := yson.Marshal(value)
		node, _ = yson.Parse(data)
	}
	spec.Relocate(node, func(yson.Position) yson.Position { return e.site })
	e.node.Delete(key)
	e.node.Pairs = append(e.node.Pairs, yson.Pair{Key: key, Pos: e.site, Value: node})
}

// fill sets a default.
func (e entry) fill(key string, value any) {
	if !e.has(key) {
		e.set(key, value)
	}
}

// fillNames sets a default list, in which each name has the position of its own declaration.
func (e entry) fillNames(key string, names []string, site func(name string) yson.Position) {
	if e.has(key) {
		return
	}
	e.set(key, append([]string{}, names...))
	for _, item := range e.get(key).Items {
		item.Pos = cmp.Or(site(item.Text), e.site)
	}
}

// insist sets a string that the code has decided, so the config may only repeat it.
func (e entry) insist(key, value string) {
	e.fill(key, value)
	if given := e.get(key); given.Text != value {
		e.contradicted(key, "%s is %v, but the code has %q", key, given, value)
	}
}

// contradicted reports the config's value under a key, and says which line of the code disagrees.
func (e entry) contradicted(key, format string, args ...any) {
	e.d.errorf(e.get(key).Pos, "%s%s (%s:%d)", e.label, fmt.Sprintf(format, args...), e.site.File, e.site.Line)
}

func (e entry) errorf(format string, args ...any) {
	e.d.errorf(e.site, "%s%s", e.label, fmt.Sprintf(format, args...))
}

// seconds spells a duration for Flow, whose times are whole seconds. Rounding up never makes a row late.
func seconds(d time.Duration) string {
	return fmt.Sprintf("%ds", d/time.Second+min(d%time.Second, 1))
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
