package job

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
)

var errMixedKeys = errors.New("the context has messages of several keys, so it has no key, state or timers; use one message's Context")

// keyReader is the handle of flow.Key.
type keyReader struct {
	job            *Job
	index          int
	typ, sliceType reflect.Type
	decoder        *rowcodec.Decoder
	shared         bool // calls may share one value, which is decoded under the lane's lock
}

// keyValues holds a batch's keys as one reader's type, each decoded when it is first asked for.
type keyValues struct {
	values  raw.Pointer
	decoded []bool
}

func (s *setup) Key(t reflect.Type) driver.Reader {
	s.declaring()
	k := &keyReader{job: s.job, index: len(s.job.keys), typ: t, sliceType: reflect.SliceOf(t), shared: isFlat(t) && !runsUserCode(t)}
	s.job.keys = append(s.job.keys, k)
	err := checkReadType(t)
	if err != nil {
		s.fault("group_by_schema", "key: %w", err)
	} else if s.job.spec.Class.IsSource() {
		s.fault("computation_class_name", "the code reads keys, but those of a source follow no schema")
	} else if k.decoder, err = rowcodec.NewDecoder(s.job.spec.GroupBy, t); err != nil {
		s.fault("group_by_schema", "key: %w", err)
	}
	return k
}

func (b *batch) makeKeyValues() {
	b.keyValues = b.keyValues[:0]
	for _, k := range b.job.keys {
		n := b.keys.len()
		b.keyValues = append(b.keyValues, keyValues{raw.Of(reflect.MakeSlice(k.sliceType, n, n)), make([]bool, n)})
	}
}

func (k *keyReader) Get(call *driver.Call) raw.Pointer {
	sc, l := k.job.enter(call)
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

func (k *keyReader) decode(l *lane, key int32) (raw.Pointer, error) {
	b := l.batch
	row := b.request.Bytes(b.keys.spans[key])
	if !k.shared {
		s, value := borrowScratch(), raw.New(k.typ)
		defer s.release()
		return value, k.decoder.Decode(row, value, &s.arena)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	all := b.keyValues[k.index]
	value := all.values.Add(uintptr(key) * k.typ.Size())
	if all.decoded[key] {
		return value, nil
	}
	if err := k.decoder.Decode(row, value, &l.arena); err != nil {
		value.Value(k.typ).SetZero()
		return value, err
	}
	all.decoded[key] = true
	return value, nil
}
