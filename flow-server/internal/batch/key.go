package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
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

var (
	keySeed = maphash.MakeSeed()
	keySalt = maphash.String(keySeed, "")
)

// keyTable numbers the distinct keys of a request in order of first use. It is a hash table with
// open addressing, which points into the request and so allocates nothing.
type keyTable struct {
	request *wire.Request
	slots   []int32     // a key's number plus one, or 0 if the slot is free
	spans   []wire.Span // for each key
	digests []digest    // for each key
}

// digest is the first and the last 16 bytes of a key of 16 to 32, as most are, and the hash of any other.
// Hashing and comparing the usual key in registers saves 3% of a batch with state.
// The length is compared through the spans, since the compiler would keep a struct of five fields in memory.
type digest struct{ a, b, c, d uint64 }

// reset makes room for that many keys, in a table that is at most half full.
func (t *keyTable) reset(request *wire.Request, most int) {
	t.request, t.spans, t.digests = request, t.spans[:0], t.digests[:0]
	t.slots = resize(t.slots, 2<<bits.Len(uint(most)))
	clear(t.slots)
}

func (t *keyTable) len() int { return len(t.spans) }

func (t *keyTable) row(key int32) []byte { return t.request.Bytes(t.spans[key]) }

// number returns the number of a key. One that is not in the table is added if add is set, and is otherwise none.
func (t *keyTable) number(span wire.Span, add bool) int32 {
	row, order := t.request.Bytes(span), binary.LittleEndian
	var d digest
	isWhole := len(row) >= 16 && len(row) <= 32
	if isWhole {
		head, tail := (*[16]byte)(row), (*[16]byte)(row[len(row)-16:])
		d.a, d.b = order.Uint64(head[:]), order.Uint64(head[8:])
		d.c, d.d = order.Uint64(tail[:]), order.Uint64(tail[8:])
	} else {
		d.a = maphash.Bytes(keySeed, row)
	}
	for i := mix(d.a^keySalt, d.b^^keySalt) + mix(d.c^^keySalt, d.d+keySalt); ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		switch key := *slot - 1; {
		case key == none && add:
			t.spans, t.digests = append(t.spans, span), append(t.digests, d)
			*slot = int32(len(t.spans))
			return *slot - 1
		case key == none, t.digests[key].equal(d) && t.spans[key].Len() == len(row) && (isWhole || bytes.Equal(t.row(key), row)):
			return key
		}
	}
}

// equal is ==, without the call that the compiler would make of that.
func (d *digest) equal(o digest) bool {
	return (d.a^o.a)|(d.b^o.b)|(d.c^o.c)|(d.d^o.d) == 0
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
