package describe

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// protoShapes has the path at which each message of one state was first met.
type protoShapes map[protoreflect.FullName]string

// ofMessage names the fields by their numbers, since protobuf stores nothing else of them.
func (p protoShapes) ofMessage(message protoreflect.MessageDescriptor, path string) lock.Shape {
	shape := lock.Shape{Type: lock.Message}
	if lock.IsTooDeep(path) {
		return shape
	}
	if first, met := p[message.FullName()]; met {
		shape.Like = first
		return shape
	}
	p[message.FullName()] = path
	var numbers []protoreflect.FieldNumber
	for i := range message.Fields().Len() {
		numbers = append(numbers, message.Fields().Get(i).Number())
	}
	slices.Sort(numbers)
	shape.Fields = map[string]lock.Field{}
	for _, number := range numbers {
		name := strconv.Itoa(int(number))
		shape.Fields[name] = lock.Field(p.ofField(message.Fields().ByNumber(number), lock.Join(path, name)))
	}
	return shape
}

func (p protoShapes) ofField(field protoreflect.FieldDescriptor, path string) lock.Shape {
	container := ""
	switch {
	case field.IsMap():
		container = "map[" + field.MapKey().Kind().String() + "]"
		field = field.MapValue()
	case field.IsList():
		container = "[]"
	}
	shape := lock.Shape{Type: field.Kind().String()}
	if field.Message() != nil {
		shape = p.ofMessage(field.Message(), path)
	}
	shape.Type = container + shape.Type
	return shape
}
