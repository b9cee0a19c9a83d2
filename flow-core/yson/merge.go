package yson

import (
	"bytes"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// AppendOver is [Codec.Append] for a value that replaces the stored one. It keeps the keys of stored
// that the type's structs do not know, so that older code does not erase what newer code wrote. If
// the value is the one that stored reads as, it appends stored as it is.
//
// Unknown keys stay with a struct for as long as its place does: a field, a map key or an index of
// an array. The items of a slice have no such place, so only those that did not change keep theirs.
// A type with marshaling methods keeps nothing once it has changed.
func (c *Codec) AppendOver(dst []byte, v raw.Pointer, stored []byte) ([]byte, error) {
	old := raw.New(c.plan.typ)
	if err := c.Decode(stored, old, nil); err != nil {
		return dst, err
	}
	before, err := c.Append(make([]byte, 0, len(stored)), old)
	if err != nil {
		return dst, err
	}
	after, err := c.Append(make([]byte, 0, len(stored)), v)
	if err != nil {
		return dst, err
	}
	if bytes.Equal(before, after) {
		return append(dst, stored...), nil
	}
	stored, err = FormatBinary.respell(make([]byte, 0, len(stored)), stored, 0)
	if err != nil {
		return dst, err
	}
	return versions{stored, before, after}.merge(dst, c.plan), nil
}

// versions are three forms of one part of a value, in binary YSON. A part that one lacks is nil there.
type versions struct {
	stored []byte // as it came
	before []byte // what the type made of that
	after  []byte // what it holds now
}

// merge appends after, with what only stored has.
func (v versions) merge(dst []byte, p *plan) []byte {
	switch {
	case v.stored == nil, v.before == nil, bytes.Equal(v.stored, v.before):
		return append(dst, v.after...)
	case bytes.Equal(v.before, v.after):
		return append(dst, v.stored...)
	case p.hasHook(), string(v.after) == "#":
		return append(dst, v.after...)
	}
	switch p.write {
	case opPointer:
		return v.merge(dst, p.elem)
	case opStruct:
		return v.mergeStruct(dst, p)
	case opMap:
		return v.mergeMap(dst, p.elem)
	case opArray:
		return v.mergeArray(dst, p.elem)
	case opSlice:
		return v.mergeSlice(dst)
	default:
		return append(dst, v.after...)
	}
}

func (v versions) mergeStruct(dst []byte, p *plan) []byte {
	stored, before, after := split(v.stored), split(v.before), split(v.after)
	attrs := mergeFields(nil, &p.attrs, stored.attrs, before.attrs, after.attrs)
	if attrs != nil || len(after.body) < len(v.after) {
		dst = append(append(append(dst, '<'), attrs...), '>')
	}
	if p.value != nil {
		return versions{stored.body, before.body, after.body}.merge(dst, p.value.plan)
	}
	dst = mergeFields(append(dst, '{'), &p.fields, stored.members, before.members, after.members)
	return append(dst, '}')
}

// mergeFields appends the members of after, and then the stored ones that the struct does not know.
func mergeFields(dst []byte, set *fieldSet, stored, before, after []member) []byte {
	for i, m := range stored {
		if at, known := set.byName[m.key]; known {
			stored[i].key = set.list[at].Name // It may be stored under an earlier name.
		}
	}
	storedValues, oldValues := byKey(stored), byKey(before)
	for _, m := range after {
		dst = FormatBinary.appendKey(dst, m.key)
		if i, known := set.byName[m.key]; known {
			dst = versions{storedValues[m.key], oldValues[m.key], m.value}.merge(dst, set.list[i].plan)
		} else {
			dst = append(dst, m.value...)
			delete(storedValues, m.key)
		}
		dst = append(dst, ';')
	}
	for _, m := range stored {
		_, known := set.byName[m.key]
		if value := storedValues[m.key]; !known && value != nil && oldValues[m.key] == nil {
			dst = append(append(FormatBinary.appendKey(dst, m.key), value...), ';')
			delete(storedValues, m.key)
		}
	}
	return dst
}

func (v versions) mergeMap(dst []byte, elem *plan) []byte {
	stored, before := byKey(split(v.stored).members), byKey(split(v.before).members)
	dst = append(dst, '{')
	for _, m := range split(v.after).members {
		dst = versions{stored[m.key], before[m.key], m.value}.merge(FormatBinary.appendKey(dst, m.key), elem)
		dst = append(dst, ';')
	}
	return append(dst, '}')
}

// mergeArray also keeps the items that a longer array has stored.
func (v versions) mergeArray(dst []byte, elem *plan) []byte {
	stored, before, after := split(v.stored).items, split(v.before).items, split(v.after).items
	dst = append(dst, '[')
	for i := range max(len(stored), len(after)) {
		switch {
		case i >= len(after):
			dst = append(dst, stored[i]...)
		case i >= len(stored):
			dst = append(dst, after[i]...)
		default:
			dst = versions{stored[i], before[i], after[i]}.merge(dst, elem)
		}
		dst = append(dst, ';')
	}
	return append(dst, ']')
}

// mergeSlice knows an item again by its value, wherever it has moved.
func (v versions) mergeSlice(dst []byte) []byte {
	stored, before, after := split(v.stored).items, split(v.before).items, split(v.after).items
	if len(stored) != len(before) {
		return append(dst, v.after...)
	}
	forms := map[string][][]byte{} // the stored forms of the items that read as one value
	for i, item := range before {
		forms[raw.String(item)] = append(forms[raw.String(item)], stored[i])
	}
	remaining := map[string]int{}
	for _, item := range after {
		remaining[raw.String(item)]++
	}
	for item, list := range forms {
		// If one of several equal items has gone, nobody can tell which. No keys are better than another item's.
		if remaining[item] < len(list) && slices.ContainsFunc(list, func(form []byte) bool { return !bytes.Equal(form, list[0]) }) {
			delete(forms, item)
		}
	}

	dst = append(dst, '[')
	for _, item := range after {
		if list := forms[raw.String(item)]; len(list) > 0 {
			forms[raw.String(item)] = list[1:]
			item = list[0]
		}
		dst = append(append(dst, item...), ';')
	}
	return append(dst, ']')
}

// parts is the top level of a valid binary node. All of it points into the node.
type parts struct {
	attrs   []member
	body    []byte   // all that follows the attributes
	members []member // of a map
	items   [][]byte // of a list
}

type member struct {
	key   string
	value []byte
}

func split(node []byte) (p parts) {
	r := Reader{data: node}
	if r.BeginAttrs() {
		p.attrs = r.members('>')
	}
	p.body = node[r.pos:]
	switch r.Next() {
	case KindMap:
		p.members = r.members('}')
	case KindList:
		for r.NextItem() {
			p.items = append(p.items, r.Raw())
		}
	default:
	}
	return p
}

func (r *Reader) members(closer int) (all []member) {
	for r.nextKey(closer) {
		key := raw.String(r.text)
		all = append(all, member{key, r.Raw()})
	}
	return all
}

// byKey gives the last value of a repeated key, as decoding does.
func byKey(members []member) map[string][]byte {
	values := make(map[string][]byte, len(members))
	for _, m := range members {
		values[m.key] = m.value
	}
	return values
}
