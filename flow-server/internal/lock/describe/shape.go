package describe

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

func shapeOfState(s *plan.State) lock.Shape {
	switch {
	case s.Opaque == nil, s.Opaque.IsYSON:
		return goShapes{}.of(s.Type, lock.Top)
	case s.Opaque.ProtoType != "":
		message := reflect.New(s.Type).Interface().(proto.Message)
		return protoShapes{}.ofMessage(message.ProtoReflect().Descriptor(), lock.Top)
	case s.Type == reflect.TypeFor[[]byte]():
		return lock.Shape{Type: "raw bytes"}
	}
	return lock.Shape{Type: lock.OwnCodec + nameOf(s.Type)}
}

// packagePath matches all but the last part of a package's path, which reflect spells out in type arguments.
var packagePath = regexp.MustCompile(`[\w.~%-]+/`)

// nameOf has the type arguments too, since they decide what a generic type stores.
func nameOf(t reflect.Type) string { return packagePath.ReplaceAllString(t.String(), "") }

// namedTypes are the types that are not stored as their kinds are.
var namedTypes = map[reflect.Type]string{
	reflect.TypeFor[[]byte]():        "bytes",
	reflect.TypeFor[time.Time]():     "time",
	reflect.TypeFor[time.Duration](): "nanoseconds",
	reflect.TypeFor[yson.Duration](): "milliseconds",
	reflect.TypeFor[yson.RawValue](): "any",
	reflect.TypeFor[yson.Node]():     "any",
}

// goShapes has the path at which each struct of one state was first met.
type goShapes map[reflect.Type]string

func (g goShapes) of(t reflect.Type, path string) lock.Shape {
	var containers strings.Builder
	var seen []reflect.Type
	for isContainer(t) && !slices.Contains(seen, t) {
		seen = append(seen, t)
		switch t.Kind() {
		case reflect.Slice:
			containers.WriteString("[]")
		case reflect.Array:
			fmt.Fprintf(&containers, "[%d]", t.Len())
		case reflect.Map:
			fmt.Fprintf(&containers, "map[%s]", keyType(t.Key()))
		default:
		}
		t = t.Elem()
	}
	shape := lock.Shape{Type: containers.String() + leafType(t)}
	if leafType(t) != "struct" || lock.IsTooDeep(path) {
		return shape
	}
	if first, met := g[t]; met {
		shape.Like = first
	} else {
		g[t] = path
		shape.Fields = g.fieldsOf(t, path)
	}
	return shape
}

func isContainer(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return namedTypes[t] == "" && !writesItself(t)
	default:
		return false
	}
}

// writesItself is false for a pointer, which only borrows the methods of its target.
func writesItself(t reflect.Type) bool {
	return slices.ContainsFunc([]string{"MarshalYSON", "MarshalText", "MarshalBinary"}, func(name string) bool {
		_, found := reflect.PointerTo(t).MethodByName(name)
		return found
	})
}

func leafType(t reflect.Type) string {
	switch {
	case namedTypes[t] != "":
		return namedTypes[t]
	case writesItself(t):
		return lock.OwnForm + nameOf(t)
	case t.Kind() == reflect.Interface:
		return "any"
	case t.Kind() == reflect.Int, t.Kind() == reflect.Uint:
		return t.Kind().String() + "64"
	case isContainer(t):
		return "itself"
	}
	return t.Kind().String()
}

// keyType follows the rule of package yson that a string key ignores its methods.
func keyType(t reflect.Type) string {
	if t.Kind() == reflect.String {
		return "string"
	}
	return leafType(t)
}

// fieldsOf goes by name, so that the order of the fields in Go does not change the lock.
func (g goShapes) fieldsOf(t reflect.Type, path string) map[string]lock.Field {
	declared := slices.SortedFunc(slices.Values(gotypes.YSON.Fields(t)), func(a, b gotypes.Field) int {
		return strings.Compare(storedName(&a, a.Name), storedName(&b, b.Name))
	})
	fields := map[string]lock.Field{}
	for _, f := range declared {
		name := storedName(&f, f.Name)
		shape := g.of(f.Type, lock.Join(path, name))
		for _, earlier := range sorted(f.EarlierNames()) {
			shape.Was = append(shape.Was, storedName(&f, earlier))
		}
		fields[name] = lock.Field(shape)
	}
	return fields
}

// storedName tells apart the places of a YSON node that a field can have.
func storedName(f *gotypes.Field, name string) string {
	switch {
	case f.Has("attr"):
		return "@" + name
	case f.Has("attrs"):
		return "@*"
	case f.Has("value"):
		return "$value"
	}
	return name
}
