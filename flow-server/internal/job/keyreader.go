package job

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/table"
)

var errMixedKeys = errors.New("the context has messages of several keys, so it has no key, state or timers; use one message's Context")

// keyReader is the handle of flow.Key.
type keyReader struct {
	job            *Job
	index          int
	typ, sliceType reflect.Type
	decoder        *table.Decoder
	flat           bool // calls may share one decoded value
}

// keyValues holds a batch's keys as one reader's type, each decoded when it is first asked for.
type keyValues struct {
	values  raw.Pointer
	decoded []bool
}

func (s *setup) Key(t reflect.Type) driver.Reader {
	s.declaring()
	k := &keyReader{job: s.job, index: len(s.job.keys), typ: t, sliceType: reflect.SliceOf(t), flat: isFlat(t)}
	s.job.keys = append(s.job.keys, k)
	s.checkType("group_by_schema", "key", t, decoding)
	var err error
	if s.job.spec.Class.IsSource() {
		s.fault("computation_class_name", "the code reads keys, but those of a source follow no schema")
	} else if k.decoder, err = table.NewDecoder(s.job.spec.GroupBy, t); err != nil {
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
	l.lock()
	defer l.mu.Unlock()
	if sc.mixedKeys {
		l.failLocked(errMixedKeys)
		return raw.Pointer{}
	}
	b := l.batch
	all, key := b.keyValues[k.index], b.keyOf[call.Index()]
	value := all.values.Add(uintptr(key) * k.typ.Size())
	if !all.decoded[key] {
		if !k.flat {
			value = raw.New(k.typ)
		}
		if err := k.decoder.Decode(b.request.Bytes(b.keys.spans[key]), value, &l.arena); err != nil {
			value.Value(k.typ).SetZero()
			l.failLocked(fmt.Errorf("key: %w", err))
			return raw.Pointer{}
		}
		all.decoded[key] = k.flat
	}
	return value
}
