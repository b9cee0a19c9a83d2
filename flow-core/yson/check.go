package yson

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

// use is what a [Codec] does with values. It decides which types would lose data.
type use uint8

const (
	reads use = 1 << iota
	writes
	stores = reads | writes
)

// check refuses a type if some part of it does not suit the use.
func (p *plan) check(u use) error { return checker{u, map[*plan]bool{}}.check(p) }

type checker struct {
	use  use
	seen map[*plan]bool
}

func (c checker) check(p *plan) error {
	if c.seen[p] {
		return nil
	}
	c.seen[p] = true
	if p.read == opPointer && p.elem.hasHook() {
		p = p.elem // the pointer only borrows its methods
	}
	if err := p.checkHooks(c.use); err != nil {
		return err
	}
	if p.isAllHooks(c.use) {
		return nil
	}
	if err := c.checkShape(p); err != nil {
		return err
	}
	if p.elem != nil {
		return c.check(p.elem)
	}
	for _, f := range p.usedFields() {
		if err := c.check(f.plan); err != nil {
			return fmt.Errorf("field %s: %w", f.GoName, err)
		}
	}
	return nil
}

func (p *plan) hasHook() bool { return p.write.isHook() || p.read.isHook() }

// isAllHooks reports whether the type's own methods do all the work, so that its parts do not matter.
func (p *plan) isAllHooks(u use) bool {
	return (u&writes == 0 || p.write.isHook()) && (u&reads == 0 || p.read.isHook())
}

func (p *plan) checkHooks(u use) error {
	if u&writes != 0 && p.write.isHook() {
		if err := gotypes.YSON.CheckMethod(p.typ, hookOf(p.write).write.Method(0).Name); err != nil {
			return err
		}
	}
	if u&reads != 0 && p.read.isHook() {
		if err := gotypes.YSON.CheckMethod(p.typ, hookOf(p.read).read.Method(0).Name); err != nil {
			return err
		}
	}
	isString := func(o op) bool { return o == opString || o == opBytes || o.isHook() }
	switch {
	case u != stores:
	case p.write >= opTextHook && !isString(p.read):
		return fmt.Errorf("%s is written as a string by its own method, but has none to read that back; add UnmarshalText or UnmarshalBinary", p.typ)
	case p.read >= opTextHook && !isString(p.write):
		return fmt.Errorf("%s is read from a string by its own method, but has none to write that; add MarshalText or MarshalBinary", p.typ)
	}
	return nil
}

// checkShape checks a type that is taken apart by its kind.
func (c checker) checkShape(p *plan) error {
	switch shapeOf(p.typ) {
	case opUnsupported:
		return p.unsupported()
	case opInterface:
		if c.use == stores {
			return p.unreadableInterface()
		}
	case opMap:
		if p.key.write == opUnsupported && p.key.read == opUnsupported {
			return p.key.unsupportedKey()
		}
		return p.key.checkHooks(c.use)
	case opStruct:
		return c.checkStruct(p)
	default:
	}
	return nil
}

func (c checker) checkStruct(p *plan) error {
	if gotypes.IsTime(p.typ) {
		return fmt.Errorf("%s has none of the methods of time.Time, so its value would be lost; use time.Time or yson.Time", p.typ)
	}
	if err := gotypes.YSON.CheckFields(p.typ, c.use&writes != 0); err != nil {
		return err
	}
	used := p.usedFields()
	for _, f := range gotypes.YSON.Fields(p.typ) {
		if !slices.ContainsFunc(used, func(other field) bool { return slices.Equal(other.Index, f.Index) }) {
			return fmt.Errorf("the field %s of %v would be lost: beside a value field a struct holds only attributes, "+
				"and those are either attr fields or one attrs map", f.GoName, p.typ)
		}
	}
	if c.use == stores {
		return gotypes.YSON.CheckShadows(p.typ)
	}
	return nil
}

func (p *plan) usedFields() []field {
	used := slices.Clone(p.attrs.list)
	if p.allAttrs != nil {
		used = append(used, *p.allAttrs)
	}
	if p.value != nil {
		return append(used, *p.value)
	}
	return append(used, p.fields.list...)
}
