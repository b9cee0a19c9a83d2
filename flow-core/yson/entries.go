package yson

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// entries is a map laid out as a slice of keys and a slice of values. Every map is read and written
// by way of it: a map must be sorted to be written, and is much cheaper to fill once its size is known.
// Each plan of a map pools its own, so neither direction allocates anything but the map itself.
type entries struct {
	plan         *plan
	keys, values column
	texts        []string // of the keys, unless those are strings
	digits       [len("-9223372036854775808")]byte
	order        []uint64
	arena        raw.Arena

	// The map is a pointer. variable is that pointer with the map's type, for package reflect.
	m        raw.Pointer
	variable reflect.Value
}

// column is a slice whose type only its plan knows. What lies beyond its length is zero.
type column struct {
	raw.Slice
	variable reflect.Value // the same slice
	size     uintptr       // of an item
}

func (c *column) init(item reflect.Type) {
	c.variable, c.size = raw.To(&c.Slice).Value(reflect.SliceOf(item)), item.Size()
}

func (c *column) at(i int) raw.Pointer { return c.Data.Add(uintptr(i) * c.size) }

// add appends a zero item, and returns its address.
func (c *column) add() raw.Pointer {
	if c.Len == c.Cap {
		c.variable.Grow(1)
	}
	c.Len++
	return c.at(c.Len - 1)
}

func (c *column) dropLast() {
	c.variable.Index(c.Len - 1).SetZero()
	c.Len--
}

func (c *column) reset() {
	c.variable.Clear()
	c.Len = 0
}

// items returns the column as a slice of its own type.
func items[T any](c *column) *[]T { return raw.As[[]T](raw.To(&c.Slice)) }

// maxPooledEntries keeps one huge map from staying in the pool.
const maxPooledEntries = 1 << 16

func (p *plan) borrowEntries() *entries {
	s, ok := p.entries.Get().(*entries)
	if !ok {
		s = &entries{plan: p}
		s.keys.init(p.key.typ)
		s.values.init(p.elem.typ)
		s.variable = raw.To(&s.m).Value(p.typ)
	}
	return s
}

func (s *entries) release() {
	if s.keys.Cap > maxPooledEntries {
		return
	}
	s.keys.reset()
	s.values.reset()
	clear(s.texts)
	s.texts, s.m = s.texts[:0], raw.Pointer{}
	s.plan.entries.Put(s)
}

// mapAccess moves entries between the map m and the columns.
type mapAccess struct {
	// spread appends the map's entries to the columns.
	spread func(*entries)
	// build makes a new map of the columns. Of equal keys the last one counts.
	build func(*entries)
}

// accessFor returns compiled code for the commonest maps, and reflection for the rest, which takes about twice as long.
func accessFor(t reflect.Type) mapAccess {
	switch t.Key() {
	case reflect.TypeFor[string]():
		return accessByKey[string](t.Elem())
	case reflect.TypeFor[int]():
		return accessByKey[int](t.Elem())
	case reflect.TypeFor[int64]():
		return accessByKey[int64](t.Elem())
	case reflect.TypeFor[uint64]():
		return accessByKey[uint64](t.Elem())
	}
	return mapAccess{spreadReflected, buildReflected}
}

func accessByKey[K comparable](value reflect.Type) mapAccess {
	switch value {
	case reflect.TypeFor[string]():
		return mapAccess{spread[K, string], build[K, string]}
	case reflect.TypeFor[int]():
		return mapAccess{spread[K, int], build[K, int]}
	case reflect.TypeFor[int64]():
		return mapAccess{spread[K, int64], build[K, int64]}
	case reflect.TypeFor[uint64]():
		return mapAccess{spread[K, uint64], build[K, uint64]}
	case reflect.TypeFor[float64]():
		return mapAccess{spread[K, float64], build[K, float64]}
	case reflect.TypeFor[bool]():
		return mapAccess{spread[K, bool], build[K, bool]}
	case reflect.TypeFor[any]():
		return mapAccess{spread[K, any], build[K, any]}
	}
	return mapAccess{spreadReflected, buildReflected}
}

func spread[K comparable, V any](s *entries) {
	keys, values := items[K](&s.keys), items[V](&s.values)
	for key, value := range *raw.As[map[K]V](raw.To(&s.m)) {
		*keys, *values = append(*keys, key), append(*values, value)
	}
}

func build[K comparable, V any](s *entries) {
	keys, values := *items[K](&s.keys), *items[V](&s.values)
	m := make(map[K]V, len(keys))
	for i, key := range keys {
		m[key] = values[i]
	}
	*raw.As[map[K]V](raw.To(&s.m)) = m
}

func spreadReflected(s *entries) {
	for i, iter := 0, s.variable.MapRange(); iter.Next(); i++ {
		s.keys.add()
		s.values.add()
		s.keys.variable.Index(i).SetIterKey(iter)
		s.values.variable.Index(i).SetIterValue(iter)
	}
}

func buildReflected(s *entries) {
	m := reflect.MakeMapWithSize(s.plan.typ, s.keys.Len)
	for i := range s.keys.Len {
		m.SetMapIndex(s.keys.variable.Index(i), s.values.variable.Index(i))
	}
	s.m = raw.Of(m)
}
