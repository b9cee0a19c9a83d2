package operator

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// maxPacked is how many encoded bytes a key may have in an operator. Flow stores 16 MiB for a key's
// state, and the rest is room for what lies around those bytes.
const maxPacked = 15 << 20

func errFull(size int) error {
	return fmt.Errorf("the key would hold %d bytes, and Flow stores at most 16 MiB for a key, of which 15 are for rows; "+
		"keep fewer columns or less time, or use a finer key or a coarser grain", size)
}

// codec encodes the values that an operator keeps as bytes. A key's whole state travels with each
// batch, and bytes that a batch does not need cost it only a copy.
type codec[T any] struct {
	yson *yson.Codec
	// slots spare each value an allocation on its way through the codec.
	slots *sync.Pool
}

type slot[T any] struct {
	value T
	bytes []byte
}

// newCodec ignores a type that cannot be stored. The operator's state has that type in it, and is refused.
func newCodec[T any]() codec[T] {
	inner, _ := yson.CodecFor(reflect.TypeFor[T]())
	return codec[T]{inner, &sync.Pool{New: func() any { return new(slot[T]) }}}
}

// encode lends the value's bytes to use.
func (c codec[T]) encode(value T, use func(data []byte) error) (err error) {
	s := c.slots.Get().(*slot[T])
	defer c.release(s)
	s.value = value
	s.bytes, err = c.yson.Append(s.bytes[:0], raw.To(&s.value))
	if err != nil {
		return err
	}
	return use(s.bytes)
}

func (c codec[T]) marshal(value T) (data []byte, err error) {
	err = c.encode(value, func(lent []byte) error {
		data = slices.Clone(lent)
		return nil
	})
	return data, err
}

// size returns 0 for a value that cannot be encoded. Storing it reports that.
func (c codec[T]) size(value T) (size int64) {
	_ = c.encode(value, func(data []byte) error {
		size = int64(len(data))
		return nil
	})
	return size
}

func (c codec[T]) decode(data []byte) (T, error) {
	s := c.slots.Get().(*slot[T])
	defer c.release(s)
	if err := c.yson.Decode(data, raw.To(&s.value), nil); err != nil {
		return *new(T), fmt.Errorf("a stored value does not decode: %w", err)
	}
	return s.value, nil
}

func (c codec[T]) release(s *slot[T]) {
	s.value = *new(T)
	c.slots.Put(s)
}
