package table

import (
	"errors"
	"fmt"
)

// These methods walk the lists that composite values are stored as. Each is called after the
// opening bracket, and consumes the closing one. visit must read exactly one value.

// items visits the items of a list.
func (c *cursor) items(visit func(i int) error) error {
	for i := 0; c.reader.NextItem(); i++ {
		if err := visit(i); err != nil {
			return inItem(i, err)
		}
	}
	return c.reader.Err()
}

// last visits the one item that is left, such as that of a nested optional.
func (c *cursor) last(visit func() error) error {
	if !c.reader.NextItem() {
		return c.fault("the list ends too early")
	}
	if err := visit(); err != nil {
		return err
	}
	return c.closeList()
}

func (c *cursor) closeList() error {
	if c.reader.NextItem() {
		return c.fault("the list has too many items")
	}
	return c.reader.Err()
}

// fault returns the syntax error, if one is the cause, and otherwise the message.
func (c *cursor) fault(message string) error {
	if err := c.reader.Err(); err != nil {
		return err
	}
	return errors.New(message)
}

// members visits the members of a struct or a tuple.
func (c *cursor) members(t *Type, visit func(i int) error) error {
	for i := range t.Members {
		if !c.reader.NextItem() {
			return c.checkOmitted(t, i)
		}
		if err := visit(i); err != nil {
			return inMember(t, i, err)
		}
	}
	return c.closeList()
}

// checkOmitted checks that a list may end before a member: only a struct's trailing optionals may be left out.
func (c *cursor) checkOmitted(t *Type, first int) error {
	for i := first; i < len(t.Members); i++ {
		if t.Kind == Tuple || t.Members[i].Type.untagged().Kind != Optional {
			return inMember(t, i, c.fault("it is missing"))
		}
	}
	return c.reader.Err()
}

// alternative visits the value of a variant.
func (c *cursor) alternative(t *Type, visit func(i int) error) (err error) {
	var index Value
	if c.reader.NextItem() {
		if index, err = c.next(false); err != nil {
			return err
		}
	}
	if index.Type != ValueInt64 || index.Bits >= uint64(len(t.Members)) {
		return c.fault(fmt.Sprintf("a variant must start with an int64 from 0 to %d", len(t.Members)-1))
	}
	i := int(index.Bits)
	if err := c.last(func() error { return visit(i) }); err != nil {
		return inMember(t, i, err)
	}
	return nil
}
