package pbtag

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// describedTags returns the tag of every field of the protocol, by its name in lower case.
func describedTags() map[string]uint64 {
	wireTypes := map[protoreflect.Kind]protowire.Type{
		protoreflect.MessageKind: protowire.BytesType, protoreflect.StringKind: protowire.BytesType,
		protoreflect.BytesKind: protowire.BytesType, protoreflect.Fixed64Kind: protowire.Fixed64Type,
	}
	tags := map[string]uint64{}
	messages := (&pb.Guid{}).ProtoReflect().Descriptor().ParentFile().Messages()
	for i := range messages.Len() {
		message := messages.Get(i)
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			name := strings.ToLower(strings.TrimPrefix(string(message.Name()), "ProcessBatch") + field.JSONName())
			tags[name] = protowire.EncodeTag(field.Number(), wireTypes[field.Kind()])
			if field.IsList() && wireTypes[field.Kind()] == protowire.VarintType {
				tags[name+"packed"] = protowire.EncodeTag(field.Number(), protowire.BytesType)
			}
		}
	}
	return tags
}

func TestEveryNameMatchesTheDescriptor(t *testing.T) {
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, "pbtag.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	checked, err := new(types.Config).Check("pbtag", fileSet, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := describedTags()
	want["varint"], want["fixed64"] = uint64(protowire.VarintType), uint64(protowire.Fixed64Type)
	want["lengthdelimited"], want["typemask"] = uint64(protowire.BytesType), 7
	for _, name := range checked.Scope().Names() {
		got, _ := constant.Uint64Val(checked.Scope().Lookup(name).(*types.Const).Val())
		if tag, known := want[strings.ToLower(name)]; !known || got != tag || got >= 0x80 {
			t.Errorf("%s is %#x, but the descriptor gives %#x, and a tag must fit one byte", name, got, tag)
		}
	}
}

func TestVisitsHaveTheTagsOfTimers(t *testing.T) {
	tags := describedTags()
	for name, tag := range tags {
		if field, ofVisit := strings.CutPrefix(name, "visit"); ofVisit && tags["timer"+field] != tag {
			t.Errorf("the field %s differs", field)
		}
	}
}
