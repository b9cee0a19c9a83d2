package statecodec

import (
	"bytes"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
)

// protoForm stores the generated message of this struct type.
type protoForm struct{ typ reflect.Type }

// deterministic gives equal bytes for equal messages.
var deterministic = proto.MarshalOptions{Deterministic: true}

func protoCodec(t reflect.Type) (*Codec, error) {
	if err := gotypes.YSON.CheckMethod(t, "ProtoReflect"); err != nil {
		return nil, err
	}
	f := protoForm{t}
	name := string(proto.MessageName(f.message(raw.New(t))))
	return &Codec{ProtoType: name, ReadsBack: true, IsBlank: f.isBlank, Decode: f.decode, Encode: f.encode, EncodeOver: f.encodeOver}, nil
}

func (f protoForm) message(value raw.Pointer) proto.Message {
	return value.Interface(f.typ).(proto.Message)
}

func (f protoForm) isBlank(value raw.Pointer) bool {
	for range f.message(value).ProtoReflect().Range {
		return false
	}
	return true
}

func (f protoForm) decode(data []byte, value raw.Pointer, _ *raw.Arena) (canonical bool, err error) {
	message := f.message(value)
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, message); err != nil {
		return false, err
	}
	s := rowcodec.BorrowScratch()
	defer s.Release()
	s.Bytes, err = deterministic.MarshalAppend(s.Bytes, message)
	return bytes.Equal(s.Bytes, data) && len(message.ProtoReflect().GetUnknown()) == 0, err
}

func (f protoForm) encode(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
	return deterministic.MarshalAppend(dst, f.message(value))
}

func (f protoForm) encodeOver(dst []byte, value raw.Pointer, stored []byte) ([]byte, error) {
	old, message := f.message(raw.New(f.typ)), f.message(value)
	if err := proto.Unmarshal(stored, old); err != nil {
		return dst, err
	}
	// A message keeps its own unknown fields, but one that was made for Set has none.
	if len(message.ProtoReflect().GetUnknown()) == 0 {
		message = proto.Clone(message)
		message.ProtoReflect().SetUnknown(old.ProtoReflect().GetUnknown())
	}
	if proto.Equal(old, message) {
		return append(dst, stored...), nil
	}
	return deterministic.MarshalAppend(dst, message)
}
