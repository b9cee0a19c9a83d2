//go:build interop

package interop_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/flowgo/flowgo/proto/companionpb"
)

// newerFields are those that current workers have and the pinned package lacks.
var newerFields = []string{
	"JobInfo.partition_id",
	"ProcessBatchRequest.current_timestamp",
	"ProcessBatchRequest.epoch_unique_seq_no",
	"ResourceExecuteResponse.result",
	"Watermark.system_watermark",
}

// officialNames has the fields that we spell differently, and every enum value. Comparing names as well
// as numbers is what finds two of one type that changed places.
var officialNames = map[protoreflect.Name]protoreflect.Name{
	"erase": "reset",
	"items": "stateItems",

	"STATUS_OK":                       "RS_OK",
	"STATUS_ERROR":                    "RS_ERROR",
	"STATUS_JOB_NOT_FOUND":            "RS_JOB_NOT_FOUND",
	"STATUS_RESOURCE_NOT_INITIALIZED": "RS_RESOURCE_NOT_INITIALIZED",

	"SUFFIX_MODE_SEQUENCE_NUMBER": "MIS_SEQUENCE_NUMBER",
	"SUFFIX_MODE_PAYLOAD_HASH":    "MIS_PAYLOAD_HASH",
	"SUFFIX_MODE_USER_DEFINED":    "MIS_USER_DEFINED",

	"RESOURCE_COMMAND_INIT":   "RC_INIT",
	"RESOURCE_COMMAND_UNLOAD": "RC_UNLOAD",

	"RESOURCE_STATUS_OK":                "RES_OK",
	"RESOURCE_STATUS_ERROR":             "RES_ERROR",
	"RESOURCE_STATUS_NOT_FOUND":         "RES_RESOURCE_NOT_FOUND",
	"RESOURCE_STATUS_NOT_INITIALIZED":   "RES_RESOURCE_NOT_INITIALIZED",
	"RESOURCE_STATUS_UNSUPPORTED":       "RES_UNSUPPORTED",
	"RESOURCE_STATUS_STALE_INCARNATION": "RES_STALE_RESOURCE_INCARNATION",
}

func TestInteropDescriptors(t *testing.T) {
	var set descriptorpb.FileDescriptorSet
	check(t, proto.Unmarshal(output(t, python(t, "descriptors.py"), nil), &set))
	files := must(protodesc.NewFiles(&set))(t)
	theirs := must(files.FindDescriptorByName(companionpb.ServiceName))(t).(protoreflect.ServiceDescriptor)
	file := companionpb.File_flowgo_companion_v1_companion_proto

	p := pairing{T: t, official: map[protoreflect.FullName]protoreflect.FullName{}}
	p.services(file.Services().Get(0), theirs)

	slices.Sort(p.onlyOurs)
	if diff := cmp.Diff(newerFields, p.onlyOurs); diff != "" {
		t.Errorf("fields that the package lacks (-listed +found):\n%s", diff)
	}
	if declared := file.Messages().Len() + file.Enums().Len(); len(p.official) != declared {
		t.Errorf("of our %d types the service reaches only %v", declared, slices.Sorted(maps.Keys(p.official)))
	}
	t.Logf("compared %d methods, %d types and %d fields", theirs.Methods().Len(), len(p.official), p.fields)
}

// pairing walks both services from their methods down, which pairs the types without knowing their names.
type pairing struct {
	*testing.T
	official map[protoreflect.FullName]protoreflect.FullName
	onlyOurs []string
	fields   int
}

func (p *pairing) services(ours, theirs protoreflect.ServiceDescriptor) {
	if got, want := ours.Methods().Len(), theirs.Methods().Len(); got != want {
		p.Errorf("we have %d methods, the package %d", got, want)
	}
	for i := range theirs.Methods().Len() {
		their := theirs.Methods().Get(i)
		our := ours.Methods().ByName(their.Name())
		if our == nil {
			p.Errorf("we lack %s", their.FullName())
			continue
		}
		if our.IsStreamingClient() != their.IsStreamingClient() || our.IsStreamingServer() != their.IsStreamingServer() {
			p.Errorf("%s differs in streaming", their.Name())
		}
		p.messages(our.Input(), their.Input())
		p.messages(our.Output(), their.Output())
	}
}

// isNew pairs two types, and reports whether they have yet to be compared.
func (p *pairing) isNew(ours, theirs protoreflect.Descriptor) bool {
	earlier, seen := p.official[ours.FullName()]
	if seen && earlier != theirs.FullName() {
		p.Errorf("%s stands for both %s and %s", ours.Name(), earlier, theirs.FullName())
	}
	p.official[ours.FullName()] = theirs.FullName()
	return !seen
}

func (p *pairing) messages(ours, theirs protoreflect.MessageDescriptor) {
	if !p.isNew(ours, theirs) {
		return
	}
	for i := range theirs.Fields().Len() {
		if their := theirs.Fields().Get(i); ours.Fields().ByNumber(their.Number()) == nil {
			p.Errorf("%s lacks %s", ours.Name(), their.FullName())
		}
	}
	for i := range ours.Fields().Len() {
		our := ours.Fields().Get(i)
		if their := theirs.Fields().ByNumber(our.Number()); their != nil {
			p.field(our, their)
			continue
		}
		p.onlyOurs = append(p.onlyOurs, fmt.Sprintf("%s.%s", ours.Name(), our.Name()))
		if our.Cardinality() == protoreflect.Required || theirs.ReservedRanges().Has(our.Number()) {
			p.Errorf("%s cannot be added to %s", our.FullName(), theirs.FullName())
		}
	}
}

func (p *pairing) field(ours, theirs protoreflect.FieldDescriptor) {
	p.fields++
	if got, want := declaration(ours, officialName(ours)), declaration(theirs, theirs.Name()); got != want {
		p.Errorf("%s is %s, but %s is %s", ours.FullName(), got, theirs.FullName(), want)
		return
	}
	switch ours.Kind() {
	case protoreflect.MessageKind:
		p.messages(ours.Message(), theirs.Message())
	case protoreflect.EnumKind:
		p.enums(ours.Enum(), theirs.Enum())
	}
}

func (p *pairing) enums(ours, theirs protoreflect.EnumDescriptor) {
	if !p.isNew(ours, theirs) {
		return
	}
	if diff := cmp.Diff(numbers(theirs, protoreflect.Descriptor.Name), numbers(ours, officialName)); diff != "" {
		p.Errorf("%s (-official +ours):\n%s", ours.Name(), diff)
	}
}

func numbers(enum protoreflect.EnumDescriptor, name func(protoreflect.Descriptor) protoreflect.Name) map[protoreflect.Name]protoreflect.EnumNumber {
	found := map[protoreflect.Name]protoreflect.EnumNumber{}
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		found[name(value)] = value.Number()
	}
	return found
}

func declaration(field protoreflect.FieldDescriptor, name protoreflect.Name) string {
	return fmt.Sprintf("`%v %v %v %s = %d [default=%v, packed=%v, oneof=%v]`", field.Syntax(), field.Cardinality(),
		field.Kind(), name, field.Number(), field.Default(), field.IsPacked(), field.ContainingOneof() != nil)
}

func officialName(ours protoreflect.Descriptor) protoreflect.Name {
	if name, differs := officialNames[ours.Name()]; differs {
		return name
	}
	return ours.Name()
}
