package secret

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Learn adds the secrets in specs or configs: what [Set.Mask] would hide, and the values of the
// variables that a list called secret_env names. It does not change the trees.
func (s *Set) Learn(trees ...*yson.Node) {
	learn := walker(func(text string, at place) string {
		switch {
		case at.secret:
			s.learnSecret(text)
		case at.name == "secret_env":
			s.learnSecret(os.Getenv(text))
		default:
			s.learnShapes(text)
		}
		return text
	})
	for _, tree := range trees {
		learn.walk(tree, place{})
	}
}

// Mask hides the secrets in a spec, in place, and returns the paths of the values that it changed.
// A path ends at a secret name, at a list, and at a map whose keys or attributes changed. A string
// stays a string, and a number becomes 0, so the spec still decodes.
func (s *Set) Mask(tree *yson.Node) (changed [][]string) {
	return walker(func(text string, at place) string {
		if at.secret {
			return mask
		}
		found := findShapes(text, false)
		// Elsewhere a match is a coincidence, such as a stream that is named like a weak password.
		if at.inParameters {
			found = append(found, s.findKnown(text)...)
		}
		return hide(text, found)
	}).walk(tree, place{})
}

// place is what the way to a value says about it.
type place struct {
	// name is the nearest key above the value.
	name string
	// inParameters is set where keys name settings. Outside, most of them are the ids of streams,
	// states and resources, and a stream called "tokens" is no secret.
	inParameters bool
	inList       bool
	secret       bool
}

// enter returns the place of a value that has a name.
func (p place) enter(name string, value *yson.Node) place {
	next := place{name: name, inParameters: p.inParameters || strings.HasSuffix(name, "parameters"), secret: p.secret}
	switch value.Kind {
	case yson.KindString:
		next.secret = p.secret || isSecret(name, value.Text)
	case yson.KindInt, yson.KindUint:
		// The port among a service's credentials is a setting, so a number goes by its own name.
		next.secret = p.inParameters && isSecret(name, digitsOf(value))
	default:
		// A map called "auth" has a method and a URL beside its secrets, which have their own names.
		next.secret = p.secret || p.inParameters && isSecretName(name) && (value.Kind != yson.KindMap || name != "auth")
	}
	return next
}

func digitsOf(integer *yson.Node) string {
	if integer.Kind == yson.KindUint {
		return strconv.FormatUint(integer.Uint, 10)
	}
	return strings.TrimPrefix(strconv.FormatInt(integer.Int, 10), "-")
}

// walker replaces each text in a tree. It writes only what differs, so a tree that stays the same
// may have other readers.
type walker func(text string, at place) string

// itself is the list of changed paths that stands for a whole node.
var itself = [][]string{nil}

// walk returns the paths, from n, of what it changed.
func (replace walker) walk(n *yson.Node, at place) (changed [][]string) {
	if n == nil {
		return nil
	}
	whole := replace.walkScalar(n, at)
	for i, item := range n.Items {
		whole = replace.walk(item, itemPlace(n, i, at)) != nil || whole
	}
	for _, attribute := range n.Attrs {
		whole = replace.walk(attribute.Value, at.enter(attribute.Key, attribute.Value)) != nil || whole
	}
	for i, entry := range n.Pairs {
		for _, path := range replace.walk(entry.Value, at.enter(nameOf(n, entry.Key), entry.Value)) {
			changed = append(changed, slices.Concat([]string{entry.Key}, path))
		}
		whole = replace.walkKey(n, i, at) || whole
	}
	if whole || at.secret && changed != nil {
		return itself
	}
	return changed
}

func (replace walker) walkScalar(n *yson.Node, at place) (changed bool) {
	if n.Kind == yson.KindString && n.Text != "" {
		if text := replace(n.Text, at); text != n.Text {
			n.Text, changed = text, true
		}
	} else if isInteger(n) && at.secret && replace(digitsOf(n), at) == mask {
		n.Int, n.Uint, changed = 0, 0, true
	}
	return changed
}

func isInteger(n *yson.Node) bool { return n.Kind == yson.KindInt || n.Kind == yson.KindUint }

// walkKey is for maps such as api_keys, whose keys are the secrets. The names of fields stay.
func (replace walker) walkKey(n *yson.Node, i int, at place) (changed bool) {
	key := n.Pairs[i].Key
	text := replace(key, place{secret: at.secret && !isPlain(key)})
	if text == key {
		return false
	}
	// The number keeps the keys distinct.
	n.Pairs[i].Key = text + strconv.Itoa(i+1)
	return true
}

// nameOf returns the name of a map's value. In {name = Authorization; value = ...} that is not its key.
func nameOf(n *yson.Node, key string) string {
	if !strings.EqualFold(key, "value") && !strings.EqualFold(key, "values") {
		return key
	}
	for _, entry := range n.Pairs {
		if containsFold([]string{"name", "key", "header"}, entry.Key) && isSecretName(entry.Value.Text) {
			return entry.Value.Text
		}
	}
	return key
}

// itemPlace returns the place of a list's item, which the item before it may name, as in
// ["--password"; ...] or headers = [["Authorization"; ...]].
func itemPlace(list *yson.Node, i int, at place) place {
	item := list.Items[i]
	if i > 0 {
		previous := list.Items[i-1].Text
		isHeader := at.inList && len(list.Items) == 2 && strings.HasSuffix(at.name, "headers")
		if isHeader || isSecretFlag(previous) && !strings.Contains(previous, "=") {
			return at.enter(previous, item)
		}
	}
	if isInteger(item) {
		return at.enter(at.name, item)
	}
	at.inList = true
	return at
}
