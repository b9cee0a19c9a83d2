package rowcodec

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// variant plans a struct of pointers, of which one is set.
func (d direction) variant(t *table.Type, fields []field) (*codec, error) {
	// The pointer tells which alternative is there, so it is not left to stand for an optional inside it.
	for i := range fields {
		if f := &fields[i]; f.goType.Kind() != reflect.Pointer || f.embedded != nil {
			return nil, fmt.Errorf("%s must be a pointer, so that it can tell which alternative of %v is set", f.label, t)
		}
		fields[i].selects = true
	}
	r, err := d.newRecord(t, fields)
	return &codec{read: r.readVariant, write: r.writeVariant, unset: func(src raw.Pointer) bool {
		return r.chosen(src, 0) < 0
	}}, err
}

// chosen returns the first alternative from a position on whose pointer is set, or -1.
func (r *record) chosen(src raw.Pointer, from int) int {
	for i := from; i < len(r.parts); i++ {
		if p := r.parts[i]; p.codec != nil && !isNilPointer(src.Add(p.offset)) {
			return i
		}
	}
	return -1
}

func (r *record) readVariant(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	return c.Alternative(r.t, func(i int) error {
		if p := r.parts[i]; p.codec != nil {
			return p.readNext(c, dst.Add(p.offset), arena)
		}
		return errors.New("the struct has no field for this alternative")
	})
}

func (r *record) writeVariant(dst []byte, src raw.Pointer) ([]byte, error) {
	i := r.chosen(src, 0)
	if i < 0 || r.chosen(src, i+1) >= 0 {
		return dst, errAlternatives
	}
	return r.writeAlternative(dst, i, src.Add(r.parts[i].offset))
}

var errAlternatives = errors.New("a variant must have exactly one alternative set")

func (r *record) writeAlternative(dst []byte, i int, src raw.Pointer) ([]byte, error) {
	dst = yson.AppendInt(append(dst, '['), int64(i))
	dst, err := r.parts[i].writeNext(append(dst, ';'), src)
	if err != nil {
		return dst, table.InMember(r.t, i, err)
	}
	return append(dst, ']'), nil
}
