package logical

import (
	"errors"
	"sync"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Cursor reads the YSON of a composite as the values that cells would hold.
type Cursor struct {
	Reader yson.Reader
	// The items of a list of scalars, until their number is known.
	Words []uint64
	Texts []string
}

// maxPooled keeps the room for one huge list from staying in the pool.
const maxPooled = 1 << 20

var cursors = sync.Pool{New: func() any { return new(Cursor) }}

func OpenCursor(data []byte) *Cursor {
	c := cursors.Get().(*Cursor)
	c.Reader.Reset(data)
	return c
}

func (c *Cursor) Release() {
	if 8*cap(c.Words)+16*cap(c.Texts) <= maxPooled {
		c.Reader.Reset(nil)
		cursors.Put(c)
	}
}

func (c *Cursor) Finish() error { return c.Reader.Finish() }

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

func IsEntity(data []byte) bool { return len(data) == 1 && data[0] == Entity }
