package flow

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

// Key reads the key of a message, timer or visit.
type Key[T any] struct{ declared driver.Key }

// KeyBy groups the job's messages by these columns of its inputs. State and timers belong to a key,
// and the messages of one key are handled in order. T is the type of the one column, or a struct
// whose yson tags name them all, which then need not be listed. See also [Input.KeyBy].
func KeyBy[T any](job *Job, columns ...string) *Key[T] {
	t := reflect.TypeFor[T]()
	columns = slices.Clone(columns)
	if len(columns) == 0 && gotypes.IsRecord(t) {
		for _, field := range gotypes.YSON.Fields(t) {
			columns = append(columns, field.Name)
		}
	}
	if len(columns) == 0 {
		job.fault("KeyBy[%v] needs the name of a column", t)
	}
	if slices.ContainsFunc(job.declare().Keys, func(k *driver.Key) bool { return k.Columns != nil }) {
		job.fault("KeyBy is called twice; a computation has one key")
	}
	return newKey[T](job, driver.Key{Type: t, Columns: columns, Site: driver.CallSite()})
}

// NewKey only reads keys, for code whose config has the group_by_schema. T is as for [KeyBy].
// Sources have no such key.
func NewKey[T any](job *Job) *Key[T] {
	return newKey[T](job, driver.Key{Type: reflect.TypeFor[T](), Site: driver.CallSite()})
}

func newKey[T any](job *Job, declared driver.Key) *Key[T] {
	k := &Key[T]{declared}
	d := job.declare()
	d.Keys = append(d.Keys, &k.declared)
	return k
}

// Get returns the key. It may be kept.
func (k *Key[T]) Get(ctx *Context) T {
	key, _ := load[T](k.declared.Handle.Get(ctx.call()))
	return key
}
