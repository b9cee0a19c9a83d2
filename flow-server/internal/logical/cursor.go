package logical

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Cursor reads the YSON of a composite as the values that cells would hold. Reset its Reader to start.
type Cursor struct{ Reader yson.Reader }

// Next returns the next scalar, or ValueComposite for an opening bracket.
// With whole, a value other than null comes as ValueAny with all its bytes.
func (c *Cursor) Next(whole bool) (table.Value, error) {
	r := &c.Reader
	if r.BeginAttrs() {
		return table.Value{}, ErrAttributes
	}
	if whole {
		if data := r.Raw(); !IsEntity(data) {
			return table.Value{Type: table.ValueAny, Bytes: data}, r.Err()
		}
		return table.Value{Type: table.ValueNull}, nil
	}
	return c.Token(r.Next())
}

// Token returns what the reader has just read.
func (c *Cursor) Token(kind yson.Kind) (table.Value, error) {
	switch r := &c.Reader; kind {
	case yson.KindString:
		return table.Value{Type: table.ValueString, Bytes: r.Bytes()}, nil
	case yson.KindInt:
		return table.Value{Type: table.ValueInt64, Bits: r.Uint64()}, nil
	case yson.KindUint:
		return table.Value{Type: table.ValueUint64, Bits: r.Uint64()}, nil
	case yson.KindDouble:
		return table.Value{Type: table.ValueDouble, Bits: r.Uint64()}, nil
	case yson.KindBool:
		return table.Value{Type: table.ValueBool, Bits: r.Uint64()}, nil
	case yson.KindEntity:
		return table.Value{Type: table.ValueNull}, nil
	case yson.KindList:
		return table.Value{Type: table.ValueComposite}, nil
	case yson.KindMap:
		return table.Value{}, errors.New("a composite value is made of lists, but this is a map")
	default:
		return table.Value{}, r.Err()
	}
}

// IsEntity reports whether some YSON is just #, the null inside a composite.
func IsEntity(data []byte) bool { return len(data) == 1 && data[0] == Entity }

// The methods below walk the lists that composite values are stored as. Each is called after the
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
	return cmp.Or(c.Reader.Err(), errors.New(message))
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
