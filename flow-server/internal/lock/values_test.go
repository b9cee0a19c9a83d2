package lock_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// sample is the lock of a state with a field of some type, and a value at the edge of that type.
type sample struct {
	lock  *lock.Stored
	value any
}

func sampleOf[T any](t *testing.T, value T) sample {
	return sample{lockOf(t, holding[total[T]]()), value}
}

// TestWhatPassesIsReadBack holds the lock's idea of a safe change against the codec, for each pair of types.
func TestWhatPassesIsReadBack(t *testing.T) {
	type blob []byte
	type level uint8
	samples := []sample{
		sampleOf[int8](t, math.MinInt8), sampleOf[int16](t, math.MinInt16), sampleOf[int32](t, math.MinInt32+1), sampleOf[int64](t, math.MinInt64+1),
		sampleOf[uint8](t, math.MaxUint8), sampleOf[uint16](t, math.MaxUint16), sampleOf[uint32](t, math.MaxUint32), sampleOf[uint64](t, math.MaxUint64),
		sampleOf[float32](t, 0.5), sampleOf(t, 0.1), sampleOf(t, true), sampleOf(t, "text"), sampleOf(t, time.Second), sampleOf(t, time.Unix(1, 0).UTC()),
		sampleOf(t, []byte{1, 2}), sampleOf(t, blob{1, 2}), sampleOf(t, []level{1, 2}), sampleOf(t, []uint16{1, 300}), sampleOf(t, []int64{1, -2}),
		sampleOf(t, [2]byte{1, 2}), sampleOf(t, [3]byte{1, 2, 3}), sampleOf(t, [2]level{1, 2}), sampleOf(t, [2]uint16{1, 300}), sampleOf(t, [3]uint16{1, 2, 3}),
		sampleOf(t, []*uint8{new(uint8(1))}),
		sampleOf(t, map[uint8]bool{1: true}), sampleOf(t, map[int16]bool{-1: true}), sampleOf(t, map[string]bool{"a": true}),
	}
	for _, old := range samples {
		stored, err := yson.Marshal(old.value)
		if err != nil {
			t.Fatal(err)
		}
		for _, now := range samples {
			if lock.Judge(old.lock, &now.lock.Lock, lock.Options{}).Findings != nil {
				continue
			}
			read := reflect.New(reflect.TypeOf(now.value))
			err := yson.Unmarshal(stored, read.Interface())
			if err != nil || !holdsAll(read.Elem(), reflect.ValueOf(old.value)) {
				t.Errorf("%T to %T passes, but %v reads as %v, %v", old.value, now.value, old.value, read.Elem(), err)
			}
		}
	}
}

// holdsAll compares values of different types. A list may have grown.
func holdsAll(read, stored reflect.Value) bool {
	read, stored = reflect.Indirect(read), reflect.Indirect(stored)
	switch {
	case stored.Kind() == reflect.Slice, stored.Kind() == reflect.Array:
		for i := range stored.Len() {
			if i >= read.Len() || !holdsAll(read.Index(i), stored.Index(i)) {
				return false
			}
		}
		return true
	case stored.Kind() == reflect.Map:
		return fmt.Sprint(read) == fmt.Sprint(stored)
	}
	return read.Convert(stored.Type()).Equal(stored)
}
