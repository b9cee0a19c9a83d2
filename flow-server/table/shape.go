package table

import (
	"errors"
	"fmt"
)

// These methods walk the lists that composite values are stored as. Each is called after the
// opening bracket, passes on the first token of every part, and consumes the closing bracket.

// items visits the items of a list. With whole, each comes as one any value.
func (c *cursor) items(whole bool, visit func(i int, v Value) error) error {
	for i := 0; ; i++ {
		v, err := c.next(whole)
		if err == nil {
			if v.Type == valueEnd {
				return nil
			}
			err = visit(i, v)
		}
		if err != nil {
			return inItem(i, err)
		}
	}
}

// unwrap visits the one item of a nested optional.
func (c *cursor) unwrap(whole bool, visit func(v Value) error) error {
	v, err := c.next(whole)
	if err != nil {
		return err
	}
	if v.Type == valueEnd {
		return errors.New("the list ends too early")
	}
	if err := visit(v); err != nil {
		return err
	}
	return c.closeList()
}

func (c *cursor) closeList() error {
	v, err := c.next(true)
	if err == nil && v.Type != valueEnd {
		return errors.New("the list has too many items")
	}
	return err
}

// members visits the members of a struct or a tuple. whole says which of them come as one any
// value; if it is nil, the opaque ones do.
func (c *cursor) members(t *Type, whole []bool, visit func(i int, v Value) error) error {
	for i := range t.Members {
		v, err := c.next(t.isWhole(whole, i))
		if err == nil {
			if v.Type == valueEnd {
				return t.checkOmitted(i)
			}
			err = visit(i, v)
		}
		if err != nil {
			return inMember(t, i, err)
		}
	}
	return c.closeList()
}

func (t *Type) isWhole(whole []bool, i int) bool {
	if whole != nil {
		return whole[i]
	}
	return t.Members[i].Type.isOpaque()
}

// checkOmitted checks that a list may end before a member: only a struct's trailing optionals may be left out.
func (t *Type) checkOmitted(first int) error {
	for i := first; i < len(t.Members); i++ {
		if t.Kind == Tuple || t.Members[i].Type.untagged().Kind != Optional {
			return inMember(t, i, errors.New("it is missing"))
		}
	}
	return nil
}

// alternative visits the value of a variant.
func (c *cursor) alternative(t *Type, whole []bool, visit func(i int, v Value) error) error {
	index, err := c.next(false)
	if err != nil {
		return err
	}
	if index.Type != ValueInt64 || index.Bits >= uint64(len(t.Members)) {
		return fmt.Errorf("a variant must start with an int64 from 0 to %d", len(t.Members)-1)
	}
	i := int(index.Bits)
	if err := c.unwrap(t.isWhole(whole, i), func(v Value) error { return visit(i, v) }); err != nil {
		return inMember(t, i, err)
	}
	return nil
}
