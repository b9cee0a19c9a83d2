package yson

import (
	"errors"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Codec writes and reads values of one type as [Marshal] and [Unmarshal] do, without looking the
// type up each time. It is safe for concurrent use.
type Codec struct{ plan *plan }

// CodecFor returns the Codec of t, for values that are stored and read again. It is an error if a
// part of t has no YSON form, would be lost, or would not read back once written.
func CodecFor(t reflect.Type) (*Codec, error) { return newCodec(t, (*plan).checkReadBack) }

// OneWayCodecFor is [CodecFor] for values that are only written or only read, so t may have an
// interface, or a marshaling method without its counterpart.
func OneWayCodecFor(t reflect.Type) (*Codec, error) { return newCodec(t, (*plan).checkForm) }

func newCodec(t reflect.Type, rule func(*plan) error) (*Codec, error) {
	if t == nil {
		return nil, errors.New("a nil type has no YSON form")
	}
	p := planFor(t)
	if err := p.check(rule, map[*plan]bool{}); err != nil {
		return nil, err
	}
	return &Codec{p}, nil
}

// Append appends the value at v as binary YSON. Equal values give equal bytes. On an error it
// returns dst as it was. It may use all of dst's spare capacity as scratch space.
func (c *Codec) Append(dst []byte, v raw.Pointer) ([]byte, error) {
	var e encoder
	out := e.value(dst, c.plan, v)
	if e.err != nil {
		return dst, e.result()
	}
	return out, nil
}

// Decode reads the one node in data into the value at v. It takes small values from arena, which
// may be nil, and keeps no pointer into data.
func (c *Codec) Decode(data []byte, v raw.Pointer, arena *raw.Arena) error {
	if p := c.plan; p.read == opSlice && p.elem.read == opString && arena != nil && len(data) > 0 && takeStringList(data, raw.As[[]string](v), arena) == len(data) {
		return nil // without the cost of setting up a reader
	}
	return c.decode(data, v, arena)
}

func (c *Codec) decode(data []byte, v raw.Pointer, arena *raw.Arena) error {
	if arena == nil {
		arena = arenas.Get().(*raw.Arena)
		defer arenas.Put(arena)
	}
	var d decoder
	d.data, d.arena = data, arena
	d.value(c.plan, v)
	return d.Finish()
}

var arenas = sync.Pool{New: func() any { return new(raw.Arena) }}
