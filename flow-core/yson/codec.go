package yson

import (
	"errors"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Codec writes and reads the cells and states of one type, without looking the type up each time.
// It is safe for concurrent use.
//
// It follows [Marshal] and [Unmarshal], but takes more care of data. It refuses a type of which a
// part would be lost, also inside an interface. A # reads as the zero value of any type, as null
// does in a column. An integer that a float cannot hold exactly is an error.
type Codec struct {
	plan *plan
	use  use // 0 for Unmarshal
}

// CodecFor returns the Codec of t, for values that are stored and read again. It is an error if a
// part of t has no YSON form, would be lost, or would not read back once written.
func CodecFor(t reflect.Type) (*Codec, error) { return newCodec(t, stores) }

// ReadCodecFor is [CodecFor] for values that are only read.
func ReadCodecFor(t reflect.Type) (*Codec, error) { return newCodec(t, reads) }

// WriteCodecFor is [CodecFor] for values that are only written.
func WriteCodecFor(t reflect.Type) (*Codec, error) { return newCodec(t, writes) }

func newCodec(t reflect.Type, u use) (*Codec, error) {
	if t == nil {
		return nil, errors.New("a nil type has no YSON form")
	}
	p := planFor(t)
	if err := p.check(u); err != nil {
		return nil, err
	}
	return &Codec{p, u}, nil
}

// Append appends the value at v as binary YSON. Equal values give equal bytes. On an error it
// returns dst as it was. It may use all of dst's spare capacity as scratch space.
func (c *Codec) Append(dst []byte, v raw.Pointer) ([]byte, error) {
	e := encoder{use: c.use}
	out := e.value(dst, c.plan, v)
	if e.err != nil {
		return dst, e.result()
	}
	return out, nil
}

// Decode reads the one node in data into the value at v. It takes small values from arena, which
// may be nil, and keeps no pointer into data.
func (c *Codec) Decode(data []byte, v raw.Pointer, arena *raw.Arena) error {
	// Lists of strings are common in cells, and reading one costs less than setting up a decoder.
	isStringList := c.plan.read == opSlice && c.plan.elem.read == opString
	if isStringList && arena != nil && len(data) > 0 && takeStringList(data, raw.As[[]string](v), arena) == len(data) {
		return nil
	}
	_, err := c.Load(data, v, arena)
	return err
}

// Load is [Codec.Decode] for a value that will be written back. If canonical is true, data is just
// what [Codec.Append] gives for the value. Otherwise it may hold more than the value does, or be
// spelled in another way, and [Codec.AppendOver] keeps that.
func (c *Codec) Load(data []byte, v raw.Pointer, arena *raw.Arena) (canonical bool, err error) {
	if arena == nil {
		arena = arenas.Get().(*raw.Arena)
		defer arenas.Put(arena)
	}
	var d decoder
	d.data, d.arena, d.use = data, arena, c.use
	d.value(c.plan, v)
	return !d.noncanonical, d.Finish()
}

var arenas = sync.Pool{New: func() any { return new(raw.Arena) }}
