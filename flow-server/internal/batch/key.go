package batch

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
)

var errMixedKeys = errors.New("the context has messages of several keys, so it has no key, state or timers; use one message's Context")

// key is the handle of flow.Key.
type key struct {
	runner         *Runner
	index          int
	typ, sliceType reflect.Type
	decoder        *rowcodec.Decoder
	shared         bool // calls may share one value, which is decoded under the lane's lock
}

func (r *Runner) newKey(index int, t reflect.Type) *key {
	shared := statecodec.IsFlat(t) && !statecodec.RunsUserCode(t)
	return &key{runner: r, index: index, typ: t, sliceType: reflect.SliceOf(t), decoder: r.plan.KeyDecoders[index], shared: shared}
}

// keyValues holds a batch's keys as one reader's type, each decoded when it is first asked for.
type keyValues struct {
	values  raw.Pointer
	decoded []bool
}

func (b *batch) makeKeyValues() {
	b.keyValues = b.keyValues[:0]
	for _, k := range b.runner.keys {
		n := b.keys.len()
		b.keyValues = append(b.keyValues, keyValues{raw.Of(reflect.MakeSlice(k.sliceType, n, n)), make([]bool, n)})
	}
}

func (k *key) Get(call *driver.Call) raw.Pointer {
	sc, l := k.runner.enter(call)
	if sc.mixedKeys {
		l.fail(errMixedKeys)
		return raw.Pointer{}
	}
	value, err := k.decode(l, l.batch.keyOf[call.Index()])
	if err != nil {
		l.fail(fmt.Errorf("key: %w", err))
		return raw.Pointer{}
	}
	return value
}

func (k *key) decode(l *lane, number int32) (raw.Pointer, error) {
	b := l.batch
	row := b.keys.row(number)
	if !k.shared {
		s, value := rowcodec.BorrowScratch(), raw.New(k.typ)
		defer s.Release()
		return value, k.decoder.Decode(row, value, &s.Arena)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	all := b.keyValues[k.index]
	value := all.values.Add(uintptr(number) * k.typ.Size())
	if all.decoded[number] {
		return value, nil
	}
	if err := k.decoder.Decode(row, value, &l.arena); err != nil {
		value.Value(k.typ).SetZero()
		return value, err
	}
	all.decoded[number] = true
	return value, nil
}
