package lock

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// lineWidth is the most that a map or a list may take to be written on one line.
const lineWidth = 100

// Text returns the lock as YSON for people and their diffs. Equal locks give equal text.
func (l *Lock) Text() string {
	// Neither step can fail: a lock holds only strings and flags, and package describe bounds its nesting.
	data, _ := yson.Marshal(l)
	root, _ := yson.Parse(data)
	return spread(root, "") + "\n"
}

// spread writes a map or a list with a line for each entry.
func spread(n *yson.Node, indent string) string {
	var text strings.Builder
	inner := indent + "    "
	write := func(lead string, value *yson.Node) {
		line := inner + lead + oneLine(value)
		if len(line) >= lineWidth && len(value.Pairs)+len(value.Items) > 0 {
			line = inner + lead + spread(value, inner)
		}
		text.WriteString(line + ";\n")
	}
	for _, item := range n.Items {
		write("", item)
	}
	for _, pair := range n.Pairs {
		write(quote(pair.Key)+" = ", pair.Value)
	}
	if n.Kind == yson.KindList {
		return "[\n" + text.String() + indent + "]"
	}
	return "{\n" + text.String() + indent + "}"
}

func oneLine(n *yson.Node) string {
	var entries []string
	for _, item := range n.Items {
		entries = append(entries, oneLine(item))
	}
	for _, pair := range n.Pairs {
		entries = append(entries, quote(pair.Key)+" = "+oneLine(pair.Value))
	}
	switch n.Kind {
	case yson.KindList:
		return "[" + strings.Join(entries, "; ") + "]"
	case yson.KindMap:
		return "{" + strings.Join(entries, "; ") + "}"
	case yson.KindString:
		return quote(n.Text)
	default:
		return n.String()
	}
}

var word = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func quote(text string) string {
	if word.MatchString(text) {
		return text
	}
	return (&yson.Node{Kind: yson.KindString, Text: text}).String()
}

// MarshalYSON implements [yson.Marshaler].
func (f Field) MarshalYSON() ([]byte, error) {
	if len(f.Was)+len(f.Fields)+len(f.Like) == 0 {
		return yson.Marshal(f.Type)
	}
	return yson.Marshal(Shape(f))
}

// UnmarshalYSON implements [yson.Unmarshaler].
func (f *Field) UnmarshalYSON(data []byte) error { return decodeTypeOrMap(data, &f.Type, (*Shape)(f)) }

// MarshalYSON implements [yson.Marshaler].
func (d Dropped) MarshalYSON() ([]byte, error) {
	if !d.Table && len(d.Settings) == 0 {
		return Field(d.Shape).MarshalYSON()
	}
	return yson.Marshal(State(d))
}

// UnmarshalYSON implements [yson.Unmarshaler].
func (d *Dropped) UnmarshalYSON(data []byte) error {
	return decodeTypeOrMap(data, &d.Type, (*State)(d))
}

func decodeTypeOrMap[T any](data []byte, typ *string, whole *T) error {
	n, err := yson.Parse(data)
	if err != nil {
		return err
	}
	if n.Kind == yson.KindString {
		*typ = n.Text
		return nil
	}
	unknown, err := n.Decode(whole)
	if len(unknown) > 0 {
		return errors.New(describeUnknown(unknown[0]))
	}
	return err
}

func describeUnknown(key yson.UnknownKey) string {
	return fmt.Sprintf("unknown key %q%s", strings.Join(key.Path, "/"), suggest.Hint(key.Path[len(key.Path)-1], key.Known))
}

// Stored is a lock that was read, with the places of its parts.
type Stored struct {
	Lock
	file string
	root *yson.Node
}

// Parse reads the text of a lock, or else returns the reason why it cannot.
func Parse(file string, text []byte) (*Stored, *finding.Finding) {
	root, err := spec.ParseTree(file, text)
	return fromTree(file, root, err)
}

func fromTree(file string, root *yson.Node, err error) (*Stored, *finding.Finding) {
	refuse := func(pos yson.Position, cause string) (*Stored, *finding.Finding) {
		return nil, new(finding.New(file, pos, finding.Error, "the lock cannot be read: "+cause+
			"; restore it from version control, or remove it to go on without its protection"))
	}
	if syntax, ok := errors.AsType[finding.Finding](err); ok {
		return refuse(yson.Position{Line: syntax.Line, Column: syntax.Column}, syntax.Message)
	} else if err != nil {
		return refuse(yson.Position{}, err.Error())
	}
	if given := root.Get("version"); given != nil && given.Int > Version {
		return nil, new(finding.New(file, given.Pos, finding.Error, fmt.Sprintf("the lock has version %d, which needs a newer flow-server; upgrade that module", given.Int)))
	}
	s := &Stored{file: file, root: root}
	unknown, err := root.Decode(&s.Lock)
	switch misfit, _ := errors.AsType[*yson.DecodeError](err); {
	case misfit != nil:
		return refuse(misfit.Pos, strings.Join(misfit.Path, "/")+": "+misfit.Err.Error())
	case err != nil:
		return refuse(root.Pos, err.Error())
	case len(unknown) > 0:
		return refuse(unknown[0].Pos, describeUnknown(unknown[0]))
	case s.Version != Version || root.Get("computations") == nil:
		return refuse(root.Pos, "it lacks its version or its computations")
	}
	return s, nil
}

// positionOf returns where as much of a path as the lock has is written.
func (s *Stored) positionOf(path []string) yson.Position {
	n := s.root
	for _, key := range path {
		if next := n.Get(key); next != nil {
			n = next
		}
	}
	return n.Pos
}
