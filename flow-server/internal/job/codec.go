package job

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// codec is the stored form of a state's values.
//
// Stored bytes are canonical if they are just what the codec writes for the value that they read
// as. Any others come from other code, and may hold what this program does not know. They go to
// encodeOver, which is slower and keeps that.
type codec struct {
	// decode fills a zero value, and keeps no pointer into data. It reports canonical only if it is sure.
	decode func(data []byte, value raw.Pointer, arena *raw.Arena) (canonical bool, err error)
	// encode appends a value. A row takes the columns that the value lacks from stored. It is nil for a joined row.
	encode func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error)
	// encodeOver appends stored itself if the value has not changed.
	encodeOver func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error)
	// isBlank is a quick test that holds for the values which might encode to no value. It is nil if none does.
	isBlank func(value raw.Pointer) bool
	// readsBack is set if every value is sure to come back the same.
	readsBack bool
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
	switch reflect.New(t).Interface().(type) {
	case flow.StateCodec:
		return userCodec(t)
	case proto.Message:
		return protoCodec(t)
	case *[]byte:
		return bytesCodec(), nil
	}
	if t.Kind() == reflect.Pointer && storesItself(t.Elem()) {
		return nil, fmt.Errorf("declare it with the type %v, not with a pointer to that", t.Elem())
	}
	if err := refuseRowInside(t); err != nil || !internal {
		return nil, err
	}
	return ysonCodec(t)
}

func ysonCodec(t reflect.Type) (*codec, error) {
	plan, err := yson.CodecFor(t)
	if err != nil {
		return nil, err
	}
	return &codec{
		readsBack:  alwaysReadsBack(t),
		encodeOver: plan.AppendOver,
		encode:     func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return plan.Append(dst, value) },
		decode: func(data []byte, value raw.Pointer, arena *raw.Arena) (bool, error) {
			if string(data) == "#" {
				return false, nil // null is a zero value of any type
			}
			return plan.Load(data, value, arena)
		},
	}, nil
}

func userCodec(t reflect.Type) (*codec, error) {
	for _, method := range []string{"MarshalState", "UnmarshalState"} {
		if err := gotypes.YSON.CheckMethod(t, method); err != nil {
			return nil, err
		}
	}
	of := func(value raw.Pointer) flow.StateCodec { return value.Interface(t).(flow.StateCodec) }
	c := &codec{
		isBlank: blankTest(t),
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) (bool, error) {
			return false, of(value).UnmarshalState(bytes.Clone(data))
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			data, err := of(value).MarshalState()
			return append(dst, data...), err
		},
	}
	c.encodeOver = c.merging(t, func(dst, _, _, after []byte) ([]byte, error) { return append(dst, after...), nil })
	return c, nil
}

// merging returns an encodeOver that leaves a changed value to merge. That gets the stored bytes,
// the bytes of the value that they read as, and those of the new value.
func (c *codec) merging(t reflect.Type, merge func(dst, stored, before, after []byte) ([]byte, error)) func([]byte, raw.Pointer, []byte) ([]byte, error) {
	return func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error) {
		s := borrowScratch()
		defer s.release()
		old := raw.New(t)
		if _, err := c.decode(stored, old, &s.arena); err != nil {
			return dst, err
		}
		after, err := c.encode(s.bytes, value, stored)
		if err != nil {
			return dst, err
		}
		both, err := c.encode(after, old, stored)
		if err != nil {
			return append(dst, after...), nil // the new value may well be the cure for the old one
		}
		s.bytes = both
		after, before := both[:len(after)], both[len(after):]
		if bytes.Equal(before, after) {
			return append(dst, stored...), nil
		}
		return merge(dst, stored, before, after)
	}
}

func protoCodec(t reflect.Type) (*codec, error) {
	if err := gotypes.YSON.CheckMethod(t, "ProtoReflect"); err != nil {
		return nil, err
	}
	of := func(value raw.Pointer) proto.Message { return value.Interface(t).(proto.Message) }
	marshal := proto.MarshalOptions{Deterministic: true}
	return &codec{
		protoType: string(proto.MessageName(of(raw.New(t)))),
		readsBack: true,
		isBlank: func(value raw.Pointer) bool {
			for range of(value).ProtoReflect().Range {
				return false
			}
			return true
		},
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) (bool, error) {
			if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, of(value)); err != nil {
				return false, err
			}
			s := borrowScratch()
			defer s.release()
			again, err := marshal.MarshalAppend(s.bytes, of(value))
			s.bytes = again
			return bytes.Equal(again, data) && len(of(value).ProtoReflect().GetUnknown()) == 0, err
		},
		encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			return marshal.MarshalAppend(dst, of(value))
		},
		encodeOver: func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error) {
			old, message := of(raw.New(t)), of(value)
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
			return marshal.MarshalAppend(dst, message)
		},
	}, nil
}

func bytesCodec() *codec {
	return &codec{
		readsBack: true,
		isBlank:   func(value raw.Pointer) bool { return len(*raw.As[[]byte](value)) == 0 },
		decode: func(data []byte, value raw.Pointer, _ *raw.Arena) (bool, error) {
			*raw.As[[]byte](value) = bytes.Clone(data)
			return true, nil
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
	decoder, err := rowcodec.NewDecoder(schema, s.typ)
	if err != nil {
		return nil, err
	}
	exact := s.kind == wire.External && fitsRowExactly(s.typ, schema)
	rows := &codec{isRow: true, decode: func(data []byte, value raw.Pointer, arena *raw.Arena) (bool, error) {
		return exact && !table.HasNull(data), decoder.Decode(data, value, arena)
	}}
	if s.kind != wire.External {
		return rows, nil
	}
	encoder, err := rowcodec.NewPartialEncoder(schema, s.typ)
	if err != nil {
		return nil, err
	}
	rows.encode, rows.encodeOver = encoder.AppendOver, rows.merging(s.typ, schema.Merge)
	if s.typ.ConvertibleTo(reflect.TypeFor[map[string]any]()) {
		// A map was given every column, so one that it lacks now has been removed.
		rows.encode = func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return encoder.Append(dst, value) }
		rows.isBlank = func(raw.Pointer) bool { return true }
	} else if mayBeAllNull(s.typ) {
		rows.isBlank = blankTest(s.typ)
	}
	return rows, nil
}
