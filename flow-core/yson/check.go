package yson

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

// check applies a rule to every part of the type that no hook stands for.
func (p *plan) check(rule func(*plan) error, seen map[*plan]bool) error {
	if seen[p] {
		return nil
	}
	seen[p] = true
	if p.read == opPointer && p.elem.hasHook() {
		p = p.elem // the pointer only borrows its methods
	}
	if err := rule(p); err != nil || p.hasHook() {
		return err
	}
	if p.elem != nil {
		return p.elem.check(rule, seen)
	}
	for _, f := range p.usedFields() {
		if err := f.plan.check(rule, seen); err != nil {
			return fmt.Errorf("field %s: %w", f.GoName, err)
		}
	}
	return nil
}

func (p *plan) hasHook() bool { return p.write.isHook() || p.read.isHook() }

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

// checkForm refuses a type that can be neither written nor read whole.
func (p *plan) checkForm() error {
	switch {
	case p.hasHook():
		return nil
	case p.write == opUnsupported:
		return p.unsupported()
	case p.key != nil && p.key.write == opUnsupported && p.key.read == opUnsupported:
		return p.key.unsupportedKey()
	case p.write != opStruct:
		return nil
	case p.typ.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return fmt.Errorf("%s has none of the methods of time.Time, so its value would be lost; use time.Time or yson.Time", p.typ)
	}
	return CheckNames(p.typ)
}

// checkReadBack also refuses a type that is sure to fail on what was written for it.
func (p *plan) checkReadBack() error {
	isString := func(o op) bool { return o == opString || o == opBytes || o.isHook() }
	switch {
	case p.write >= opTextHook && !isString(p.read):
		return fmt.Errorf("%s is written as a string by its own method, but has none to read that back; add UnmarshalText or UnmarshalBinary", p.typ)
	case p.read >= opTextHook && !isString(p.write):
		return fmt.Errorf("%s is read from a string by its own method, but has none to write that; add MarshalText or MarshalBinary", p.typ)
	case p.read == opInterface:
		return p.unreadableInterface()
	case p.key != nil && !p.hasHook() && p.key.hasHook():
		return p.key.checkReadBack()
	}
	return p.checkForm()
}
