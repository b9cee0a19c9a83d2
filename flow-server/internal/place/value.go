package place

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

// Value reads the value at p with the worker's coercions, which are those of [yson.Node.Decode].
// Like every reader, it returns fallback for a value that is absent or refused.
func Value[T any](p *Place, fallback T) T {
	if !p.isGiven() {
		return fallback
	}
	var result T
	_, err := p.Node.Decode(&result)
	if err == nil {
		return result
	}
	if decode, ok := errors.AsType[*yson.DecodeError](err); ok {
		err = decode.Err
	}
	p.Refusef("%s cannot be %s: %v", p.subject(), describe(p.Node), err)
	return fallback
}

// isGiven reports whether there is a value to read, and refuses a # that is not allowed.
func (p *Place) isGiven() bool {
	if p.null != nil && p.log.nullable != nil && !p.log.nullable[p.null] {
		p.Refusef("%s cannot be #; give a value, or leave it out", p.subject())
	}
	return p.Node != nil
}

// Flag reads a boolean.
func (p *Place) Flag(fallback bool) bool { return Value(p, fallback) }

// Duration reads milliseconds, or a text such as "10s".
func (p *Place) Duration(fallback time.Duration) time.Duration { return Value(p, fallback) }

// Size reads a count that may be spelled like "250K".
func (p *Place) Size(fallback int) int { return int(Value(p, yson.Size(fallback))) }

// SizeWithin is [Place.Size] with two bounds, both included. A trusted walk has no bounds.
func (p *Place) SizeWithin(fallback, least, most int) int {
	size := p.Size(fallback)
	if p.Node != nil && (size < least || size > most) && !p.Trusted() {
		p.Refusef("%s must be from %d to %d, not %s", p.subject(), least, most, p)
		return fallback
	}
	return size
}

// Text reads a string.
func (p *Place) Text(fallback string) string {
	if !p.Is(yson.KindString, "a string") {
		return fallback
	}
	return p.Node.Text
}

// Positive reads a value that must be above zero if it is given.
func Positive[T ~int | ~int64](p *Place, fallback T) T {
	result := Value(p, fallback)
	if p.Node != nil && result <= 0 && !p.Trusted() {
		p.Refusef("%s must be above 0, not %s", p.subject(), describe(p.Node))
		return fallback
	}
	return result
}

// Within reads a number that must lie between two bounds, both included.
func Within[T int | float64](p *Place, fallback, least, most T) T {
	result := Value(p, fallback)
	if p.Node == nil || least <= result && result <= most {
		return result
	}
	p.Refusef("%s must be from %v to %v, not %s", p.subject(), least, most, describe(p.Node))
	return fallback
}

// Choice reads a member of an enumeration, by its name in snake case or camel case, or by its number.
func Choice[T ~string](p *Place, fallback T, members ...T) T {
	if !p.isGiven() {
		return fallback
	}
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = string(member)
		if p.Node.Text == names[i] || p.Node.Kind == yson.KindInt && p.Node.Int == int64(i) || p.Node.Text == enum.Literal(names[i]) {
			return member
		}
	}
	if p.Trusted() {
		return T(p.Node.Text)
	}
	p.Refusef("%s must be one of %s, not %s%s", p.Key, strings.Join(names, ", "), describe(p.Node), suggest.Hint(p.Node.Text, names))
	return fallback
}

// List reads a list of strings. The result is nil only if the list is absent or refused.
func (p *Place) List() []string {
	if !p.Is(yson.KindList, "a list") {
		return nil
	}
	texts := make([]string, 0, len(p.Node.Items))
	for _, item := range p.Node.Items {
		if item.Kind == yson.KindString {
			texts = append(texts, item.Text)
		} else {
			p.Child(p.Key, item, item.Pos).Errorf("%s must hold strings, not %s", p.subject(), p.describeDiscreetly(item))
		}
	}
	return texts
}

// Set reads a list of names and drops repeats, as the worker does.
func (p *Place) Set() []string {
	names := p.List()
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

// Map returns the map at p, or nil.
func (p *Place) Map() *yson.Node {
	if !p.Is(yson.KindMap, "a map") {
		return nil
	}
	return p.Node
}

// Block returns the place under key, and refuses a value there that is not a map.
func (p *Place) Block(key string) *Place {
	block := p.At(key)
	block.Map()
	return block
}

// WorkerBlock is [Place.Block] for settings that only a worker acts on. A trusted walk finds nothing there.
func (p *Place) WorkerBlock(key string) *Place {
	if p.Trusted() {
		return p.log.absent
	}
	return p.Block(key)
}

// MapOf reads a map whose keys are names of the given sort. The result is nil if the map is absent or empty.
func MapOf[T any](p *Place, noun string, read func(*Place) T) map[string]T {
	if p.Map() == nil || len(p.Node.Pairs) == 0 {
		return nil
	}
	result := make(map[string]T, len(p.Node.Pairs))
	for name, entry := range p.Entries(noun) {
		result[name] = read(entry)
	}
	return result
}

// BlocksOf is [MapOf] for entries that are maps themselves. It reports the keys that read leaves unknown.
func BlocksOf[T any](p *Place, noun string, read func(*Place) T) map[string]T {
	return MapOf(p, noun, func(entry *Place) T {
		entry.Map()
		defer entry.Finish()
		return read(entry)
	})
}

// Require reports a value that is absent or an empty string, and returns p.
func (p *Place) Require() *Place {
	switch {
	case p.Trusted():
	case p.Node == nil:
		p.Refusef("%s is missing", p.Key)
	case p.Node.Kind == yson.KindString && p.Node.Text == "":
		p.Refusef("%s is empty", p.Key)
	}
	return p
}

// Is reports whether a value of that kind is present, and refuses one of another kind.
func (p *Place) Is(kind yson.Kind, what string) bool {
	if p.isGiven() && p.Node.Kind != kind {
		p.Refusef("%s must be %s, not %s", p.subject(), what, p.describeDiscreetly(p.Node))
	}
	return p.Node != nil && p.Node.Kind == kind
}

// subject names the value at p in a message that already names its owner.
func (p *Place) subject() string {
	if p.noun != "" {
		return "the value"
	}
	return p.Key
}

// String names the value at p in a message.
func (p *Place) String() string { return describe(p.Node) }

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
	return n.String()
}

// describeDiscreetly is describe, but quotes no scalar from the parts of a config that hold secrets.
func (p *Place) describeDiscreetly(n *yson.Node) string {
	private := p.Key == "parameters" || p.Key == "processing_function_parameters"
	for above := p; above != nil; above = above.Parent {
		private = private || above.Key == "entrypoint" || above.Key == "node_config" || above.Key == "secret_env"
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

// Quoted lists names in a message.
func Quoted(names []string, separator string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = strconv.Quote(name)
	}
	return strings.Join(texts, separator)
}
