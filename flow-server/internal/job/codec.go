package job

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/flow-server/table"
)

// codec is the stored form of a state's values.
type codec struct {
	// decode fills a zero value, and keeps no pointer into data.
	decode func(data []byte, value raw.Pointer, arena *raw.Arena) error
	// encode appends a value. A row takes the columns that the value lacks from base.
	encode func(dst []byte, value raw.Pointer, base []byte) ([]byte, error)
	// isBlank is a quick test that holds for the values which might encode to no value. It is nil if none does.
	isBlank   func(value raw.Pointer) bool
	isRow     bool
	protoType string
}

// storesItself reports whether a type has a stored form other than YSON or a row.
func storesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[proto.Message]()) || p.Implements(reflect.TypeFor[flow.StateCodec]())
}

// opaqueCodec returns the codec that a type asks for, else YSON for internal state, else nil.
func opaqueCodec(t reflect.Type, internal bool) (*codec, error) {
	switch sample := reflect.New(t).Interface().(type) {
	case flow.StateCodec:
		return userCodec(t), nil
	case proto.Message:
		return protoCodec(t, string(proto.MessageName(sample))), nil
	case *[]byte:
		return bytesCodec(), nil
	}
	if t.Kind() == reflect.Pointer && storesItself(t.Elem()) {
		return nil, fmt.Errorf("declare it with the type %v, not with a pointer to that", t.Elem())
	}
	if !internal {
		return nil, nil
	}
	plan, err := yson.CodecFor(t)
	if err != nil {
		return nil, err
	}
	return &codec{
		decode: func(data []byte, value raw.Pointer, arena *raw.Arena) error {
			if string(data) == "#" {
				return nil // null is a zero value of any type
			}
			return plan.Decode(data, value, arena)
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return plan.Append(dst, value) },
	}, nil
}

func userCodec(t reflect.Type) *codec {
	of := func(value raw.Pointer) flow.StateCodec { return value.Interface(t).(flow.StateCodec) }
	return &codec{
		isBlank: blankTest(t),
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) error {
			return of(value).UnmarshalState(bytes.Clone(data))
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			data, err := of(value).MarshalState()
			return append(dst, data...), err
		},
	}
}

func protoCodec(t reflect.Type, name string) *codec {
	of := func(value raw.Pointer) proto.Message { return value.Interface(t).(proto.Message) }
	return &codec{
		protoType: name,
		isBlank: func(value raw.Pointer) bool {
			for range of(value).ProtoReflect().Range {
				return false
			}
			return true
		},
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) error {
			return proto.UnmarshalOptions{Merge: true}.Unmarshal(data, of(value))
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, of(value))
		},
	}
}

func bytesCodec() *codec {
	return &codec{
		isBlank: func(value raw.Pointer) bool { return len(*raw.As[[]byte](value)) == 0 },
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) error {
			*raw.As[[]byte](value) = bytes.Clone(data)
			return nil
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			return append(dst, *raw.As[[]byte](value)...), nil
		},
	}
}

// noSchema serves a row state that the request leaves out, and that therefore has nothing to decode.
var noSchema = &codec{encode: func([]byte, raw.Pointer, []byte) ([]byte, error) {
	return nil, errors.New("the worker sent no schema for this table")
}}

// codecFor returns the codec and the format of a state as a request has it. sent may be nil.
func (s *state) codecFor(sent *wire.State) (*codec, int32, error) {
	switch {
	case s.kind == wire.Internal:
		return s.opaque, wire.FormatRow, nil
	case sent == nil && s.opaque != nil:
		// Older workers leave out a state without items, and only protobuf states can be without.
		return s.opaque, wire.FormatProto, nil
	case sent == nil, sent.Format == wire.FormatRow && len(sent.Schema)+len(sent.Items) == 0:
		return noSchema, wire.FormatRow, nil
	case sent.Format == wire.FormatRow:
		rows, err := s.rowCodec(sent.Schema)
		return rows, wire.FormatRow, err
	case sent.Format != wire.FormatProto:
		return nil, 0, fmt.Errorf("its format %d is unknown", sent.Format)
	case s.opaque == nil:
		return nil, 0, fmt.Errorf("it holds the protobuf message %.200q, but %v is no protobuf message", sent.ProtoType, s.typ)
	case s.opaque.protoType != "" && len(sent.ProtoType) > 0 && s.opaque.protoType != string(sent.ProtoType):
		return nil, 0, fmt.Errorf("it holds the protobuf message %.200q, but the code has %q", sent.ProtoType, s.opaque.protoType)
	}
	return s.opaque, wire.FormatProto, nil
}

func (s *state) rowCodec(encodedSchema []byte) (*codec, error) {
	if s.rows != nil && bytes.Equal(s.rowSchema, encodedSchema) {
		return s.rows, nil
	}
	schema, err := table.ParseSchema(encodedSchema)
	if err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	rows, err := s.planRows(schema)
	if err != nil {
		return nil, err
	}
	s.rows, s.rowSchema = rows, bytes.Clone(encodedSchema)
	return rows, nil
}

func (s *state) planRows(schema *table.Schema) (*codec, error) {
	if s.opaque != nil && s.opaque.protoType != "" {
		return nil, fmt.Errorf("it holds rows, but the code has the protobuf message %q", s.opaque.protoType)
	}
	decoder, err := table.NewDecoder(schema, s.typ)
	if err != nil {
		return nil, err
	}
	rows := &codec{isRow: true, decode: decoder.Decode}
	if s.kind != wire.External {
		return rows, nil
	}
	encoder, err := table.NewPartialEncoder(schema, s.typ)
	if err != nil {
		return nil, err
	}
	rows.encode = encoder.AppendOver
	if s.typ.ConvertibleTo(reflect.TypeFor[map[string]any]()) {
		// A map was given every column, so one that it lacks now has been removed.
		rows.encode = func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return encoder.Append(dst, value) }
		rows.isBlank = func(raw.Pointer) bool { return true }
	} else if mayBeAllNull(s.typ) {
		rows.isBlank = blankTest(s.typ)
	}
	return rows, nil
}
