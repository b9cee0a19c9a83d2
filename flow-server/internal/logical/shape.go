package logical

import (
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// These methods walk the lists that composite values are stored as. Each is called after the
// opening bracket, and consumes the closing one. visit must read exactly one value.

// Items visits the items of a list.
func (c *Cursor) Items(visit func(i int) error) error {
	for i := 0; c.Reader.NextItem(); i++ {
		if err := visit(i); err != nil {
			return table.InItem(i, err)
		}
	}
	return c.Reader.Err()
}

// Last visits the one item that is left, such as that of a nested optional.
func (c *Cursor) Last(visit func() error) error {
	if !c.Reader.NextItem() {
		return c.fault("the list ends too early")
	}
	if err := visit(); err != nil {
		return err
	}
	return c.closeList()
}

func (c *Cursor) closeList() error {
	if c.Reader.NextItem() {
		return c.fault("the list has too many items")
	}
	return c.Reader.Err()
}

// fault returns the syntax error, if one is the cause, and otherwise the message.
func (c *Cursor) fault(message string) error {
	if err := c.Reader.Err(); err != nil {
		return err
	}
	return errors.New(message)
}

// Members visits the members of a struct or a tuple.
func (c *Cursor) Members(t *table.Type, visit func(i int) error) error {
	for i := range t.Members {
		if !c.Reader.NextItem() {
			return c.checkOmitted(t, i)
		}
		if err := visit(i); err != nil {
			return table.InMember(t, i, err)
		}
	}
	return c.closeList()
}

// checkOmitted checks that a list may end before a member: only a struct's trailing optionals may be left out.
func (c *Cursor) checkOmitted(t *table.Type, first int) error {
	for i := first; i < len(t.Members); i++ {
		if t.Kind == table.Tuple || t.Members[i].Type.Untagged().Kind != table.Optional {
			return table.InMember(t, i, c.fault("it is missing"))
		}
	}
	return c.Reader.Err()
}

// Alternative visits the value of a variant.
func (c *Cursor) Alternative(t *table.Type, visit func(i int) error) (err error) {
	var index table.Value
	if c.Reader.NextItem() {
		if index, err = c.Next(false); err != nil {
			return err
		}
	}
	if index.Type != table.ValueInt64 || index.Bits >= uint64(len(t.Members)) {
		return c.fault(fmt.Sprintf("a variant must start with an int64 from 0 to %d", len(t.Members)-1))
	}
	i := int(index.Bits)
	if err := c.Last(func() error { return visit(i) }); err != nil {
		return table.InMember(t, i, err)
	}
	return nil
}
