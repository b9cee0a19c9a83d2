package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/enum"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// describe names a value in a message.
func describe(n *yson.Node) string {
	switch {
	case n == nil:
		return "#"
	case n.Kind == yson.KindMap:
		return "a map"
	case n.Kind == yson.KindList:
		return "a list"
	case n.Kind == yson.KindString:
		return fmt.Sprintf("%.80q", n.Text)
	}
	text, _ := yson.Marshal(n) // a scalar always marshals
	return string(text)
}

// describe is the function of that name, except where secrets are kept: there it does not quote a scalar.
func (p *place) describe(n *yson.Node) string {
	private := p.key == "parameters" || p.key == "processing_function_parameters"
	for above := p; above != nil; above = above.parent {
		private = private || above.key == "entrypoint" || above.key == "node_config" || above.key == "secret_env"
	}
	switch {
	case !private || n.Kind == yson.KindMap || n.Kind == yson.KindList || n.Kind == yson.KindEntity:
		return describe(n)
	case n.Kind == yson.KindString:
		return "a string"
	case n.Kind == yson.KindBool:
		return "a boolean"
	}
	return "a number"
}

// subject names the value at p in a message that already names its owner.
func (p *place) subject() string {
	if p.noun != "" {
		return "the value"
	}
	return p.key
}

// is reports whether a value of that kind is present, and refuses one of another kind.
func (p *place) is(kind yson.Kind, what string) bool {
	if p.node != nil && p.node.Kind != kind {
		p.refusef("%s must be %s, not %s", p.subject(), what, p.describe(p.node))
	}
	return p.node != nil && p.node.Kind == kind
}

// block returns the place of the map under key. A value of another kind is refused.
func (p *place) block(key string) *place {
	block := p.at(key)
	block.is(yson.KindMap, "a map")
	return block
}

// mapNode returns the map at p, or nil.
func (p *place) mapNode() *yson.Node {
	if !p.is(yson.KindMap, "a map") {
		return nil
	}
	return p.node
}

// value reads the value at p with the worker's coercions. It returns fallback for one that is absent or refused.
func value[T any](p *place, fallback T) T {
	if p.node == nil {
		return fallback
	}
	var result T
	if _, err := p.node.Decode(&result); err != nil {
		p.refusef("%s cannot be %s: %s", p.subject(), describe(p.node), decodeReason(err))
		return fallback
	}
	return result
}

func decodeReason(err error) string {
	if fault, ok := errors.AsType[*yson.DecodeError](err); ok {
		return fault.Err.Error()
	}
	return err.Error()
}

func (p *place) text(fallback string) string {
	if !p.is(yson.KindString, "a string") {
		return fallback
	}
	return p.node.Text
}

func (p *place) flag(fallback bool) bool { return value(p, fallback) }

func (p *place) duration(fallback time.Duration) time.Duration { return value(p, fallback) }

// size reads a count that may be spelled like "250K".
func (p *place) size(fallback int64) int64 { return int64(value(p, yson.Size(fallback))) }

// positive reads a value that must be above zero if it is given.
func positive[T ~int | ~int64](p *place, fallback T) T {
	result := value(p, fallback)
	if p.node != nil && result <= 0 && !p.log.trusted {
		p.refusef("%s must be above 0, not %s", p.subject(), describe(p.node))
		return fallback
	}
	return result
}

// within reads a number that must lie between two bounds, both included.
func within[T int | float64](p *place, fallback, least, most T) T {
	result := value(p, fallback)
	if inside := least <= result && result <= most; p.node != nil && !inside { // NaN is not inside
		p.refusef("%s must be from %v to %v, not %s", p.subject(), least, most, describe(p.node))
		return fallback
	}
	return result
}

// choice reads a member of an enumeration, by its name in snake case or camel case, or by its number.
func choice[T ~string](p *place, fallback T, members ...T) T {
	if p.node == nil {
		return fallback
	}
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = string(member)
		if p.node.Text == names[i] || p.node.Kind == yson.KindInt && p.node.Int == int64(i) || p.node.Text == enum.Literal(names[i]) {
			return member
		}
	}
	if p.log.trusted {
		return T(p.node.Text)
	}
	p.refusef("%s must be one of %s, not %s%s", p.key, strings.Join(names, ", "), describe(p.node), suggest.Hint(p.node.Text, names))
	return fallback
}

// list reads a list of strings. The result is nil only if the list is absent or refused.
func (p *place) list() []string {
	if !p.is(yson.KindList, "a list") {
		return nil
	}
	texts := make([]string, 0, len(p.node.Items))
	for _, item := range p.node.Items {
		if item.Kind == yson.KindString {
			texts = append(texts, item.Text)
		} else {
			p.child(p.key, item, item.Pos).errorf("%s must hold strings, not %s", p.subject(), p.describe(item))
		}
	}
	return texts
}

// set reads a list of names and drops repeats, as the worker does.
func (p *place) set() []string {
	names := p.list()
	if len(names) < 2 {
		return names
	}
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}

// mapOf reads a map whose keys are names of the given sort. The result is nil if the map is absent or empty.
func mapOf[T any](p *place, noun string, read func(*place) T) map[string]T {
	if !p.is(yson.KindMap, "a map") || len(p.node.Pairs) == 0 {
		return nil
	}
	result := make(map[string]T, len(p.node.Pairs))
	for name, entry := range p.entries(noun) {
		result[name] = read(entry)
	}
	return result
}

// blocksOf is mapOf for entries that are maps themselves.
func blocksOf[T any](p *place, noun string, read func(*place) T) map[string]T {
	return mapOf(p, noun, func(entry *place) T {
		entry.is(yson.KindMap, "a map")
		return read(entry)
	})
}

func durations(p *place) map[string]time.Duration {
	return mapOf(p, p.key+" of", func(entry *place) time.Duration { return entry.duration(0) })
}

// required returns the place under key, and reports it if it holds no value.
func (p *place) required(key string) *place {
	child := p.at(key)
	child.require()
	return child
}

func (p *place) require() {
	switch {
	case p.log.trusted:
	case p.node == nil:
		p.errorf("%s is missing", p.key)
	case p.node.Kind == yson.KindString && p.node.Text == "":
		p.refusef("%s is empty", p.key)
	}
}

// unknownKeys reports each key of the map that was not looked up and is not among others, placed at the key.
func (p *place) unknownKeys(others []string, report func(key *place, hint string)) {
	if p.log.trusted || p.node == nil {
		return
	}
	for _, pair := range p.node.Pairs {
		if !slices.Contains(p.asked, pair.Key) && !slices.Contains(others, pair.Key) {
			report(p.child(pair.Key, nil, pair.Pos), keyHint(pair.Key, slices.Concat(p.asked, others)))
		}
	}
}

// finish reports the unknown keys of a map. Others are the legal keys that the model has no use for.
func (p *place) finish(others ...string) {
	p.unknownKeys(others, func(key *place, hint string) {
		if p.noun != "" || p.parent == nil {
			key.ignoredf("unknown key %q%s", key.key, hint)
		} else {
			key.ignoredf("unknown key %q in %s%s", key.key, p.key, hint)
		}
	})
}

// quoted lists names in a message.
func quoted(names []string, separator string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = strconv.Quote(name)
	}
	return strings.Join(texts, separator)
}

// allow marks keys as legal although the model has no use for them.
func (p *place) allow(keys ...string) { p.asked = append(p.asked, keys...) }

// firstRepeat returns the first name that occurs twice, or "".
func firstRepeat(names []string) string {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return name
		}
		seen[name] = true
	}
	return ""
}
