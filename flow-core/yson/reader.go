package yson

import (
	"encoding/binary"
	"fmt"
	"math"
)

// The first bytes of binary scalars.
const (
	markString = 1 + iota
	markInt
	markDouble
	markFalse
	markTrue
	markUint
)

// endOfInput is what peek returns after the last byte.
const endOfInput = -1

// Reader pulls one document, text or binary, apart without allocating. Call [Reader.Next] for a
// value. After KindList, read one value each time that [Reader.NextItem] returns true; after
// KindMap, likewise with [Reader.NextKey]. The first fault sticks: later calls return KindInvalid or
// false, and [Reader.Finish] reports it. The zero Reader is ready for [Reader.Reset].
type Reader struct {
	data  []byte
	pos   int
	start int // of the last token
	depth int
	bits  uint64 // the last bool or number
	text  []byte // the last string or key
	err   error

	fresh        bool // a container has just opened, so no separator is due
	truncated    bool // more input might have avoided err
	noncanonical bool // something was spelled otherwise than our encoder would, or was skipped

	unescaped      []byte
	origin, cursor Position // of data[0], and the last one computed
}

// NewReaderFromBytes returns a Reader of data.
func NewReaderFromBytes(data []byte) *Reader { return &Reader{data: data} }

// Reset makes r read data from its start.
func (r *Reader) Reset(data []byte) { *r = Reader{data: data} }

// Valid returns a [*SyntaxError] unless data is exactly one node.
func Valid(data []byte) error {
	r := Reader{data: data}
	r.Skip()
	return r.Finish()
}

// Err returns the first fault so far.
func (r *Reader) Err() error { return r.err }

// Finish checks that nothing follows the node that was read, and returns the first fault.
func (r *Reader) Finish() error {
	if r.pos < len(r.data) || r.depth != 0 {
		r.checkEnd()
	}
	return r.err
}

func (r *Reader) checkEnd() {
	for r.peek() == 0 {
		r.pos++
	}
	if r.pos < len(r.data) {
		r.expected("the end of the input")
	} else if r.depth != 0 {
		r.expected("a closing bracket")
	}
}

// Bool returns the value after KindBool.
func (r *Reader) Bool() bool { return r.bits != 0 }

// Int64 returns the value after KindInt.
func (r *Reader) Int64() int64 { return int64(r.bits) }

// Uint64 returns the value after KindUint.
func (r *Reader) Uint64() uint64 { return r.bits }

// Float64 returns the value after KindDouble.
func (r *Reader) Float64() float64 { return math.Float64frombits(r.bits) }

// Bytes returns the last string or key. It is valid until the next read and must not be changed.
func (r *Reader) Bytes() []byte { return r.text }

// String returns a copy of the last string or key.
func (r *Reader) String() string { return string(r.text) }

// peek skips white space and returns the next byte.
func (r *Reader) peek() int {
	for ; r.pos < len(r.data); r.pos++ {
		if c := r.data[r.pos]; c > ' ' || classes[c] != classSpace {
			return int(c)
		}
	}
	return endOfInput
}

// Next reads a scalar, or opens a list or a map. It skips the value's attributes, unless
// [Reader.BeginAttrs] was used to read them.
func (r *Reader) Next() Kind {
	c := r.peek()
	r.start = r.pos
	switch c {
	case markString:
		if r.takeString() {
			return KindString
		}
		return r.binaryString()
	case markInt:
		if !r.varint() {
			return KindInvalid
		}
		r.bits = unzigzag(r.bits)
		return KindInt
	case markUint:
		if !r.varint() {
			return KindInvalid
		}
		return KindUint
	case markDouble:
		if len(r.data)-r.pos < 9 {
			return r.cutShort("double")
		}
		r.bits = binary.LittleEndian.Uint64(r.data[r.pos+1:])
		r.pos += 9
		return KindDouble
	case markFalse, markTrue:
		r.bits = uint64(c - markFalse)
		r.pos++
		return KindBool
	case '#':
		r.pos++
		return KindEntity
	case '[':
		return r.open(KindList)
	case '{':
		return r.open(KindMap)
	case '<':
		r.noncanonical = true
		r.skipAttrs()
		return r.Next()
	case '"':
		r.noncanonical = true
		return r.quotedString()
	}
	r.noncanonical = true
	return r.bareScalar(c)
}

func (r *Reader) open(kind Kind) Kind {
	if r.depth >= MaxDepth {
		return r.fail(r.pos, fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth))
	}
	r.pos++
	r.depth++
	r.fresh = true
	return kind
}

func (r *Reader) binaryString() Kind {
	if !r.varint() {
		return KindInvalid
	}
	if r.bits&1 != 0 || r.bits > math.MaxUint32 {
		return r.fail(r.start, "the length of a binary string is out of range")
	}
	size := int(r.bits >> 1)
	if size > len(r.data)-r.pos {
		return r.cutShort("string")
	}
	r.text = r.data[r.pos : r.pos+size]
	r.pos += size
	return KindString
}

// varint reads the number after the marker at pos.
func (r *Reader) varint() bool {
	value, size := binary.Uvarint(r.data[r.pos+1:])
	if size > 0 {
		r.bits = value
		r.pos += 1 + size
		return true
	}
	if size == 0 {
		r.cutShort("number")
	} else {
		r.fail(r.start, "a binary number does not fit in 64 bits")
	}
	return false
}

func unzigzag(u uint64) uint64 { return u>>1 ^ -(u & 1) }

func (r *Reader) cutShort(what string) Kind {
	r.pos = len(r.data)
	return r.fail(r.start, "expected the rest of a binary "+what+", found the end of the input")
}

// more moves to the next item of a container, or past its closer.
func (r *Reader) more(closer int) bool {
	c := r.peek()
	switch {
	case r.fresh:
		r.fresh = false
	case c == ';':
		r.pos++
		c = r.peek()
	case c != closer:
		r.expected("';' or '" + string(rune(closer)) + "'")
		return false
	default:
		r.noncanonical = true // the last item has no separator
	}
	if c != closer {
		return true
	}
	r.pos++
	r.depth--
	return false
}

// NextItem reports whether the open list has another item. If not, it closes the list.
func (r *Reader) NextItem() bool { return r.more(']') }

// NextKey reads the open map's next key into [Reader.Bytes]. If there is none, it closes the map
// and returns false.
func (r *Reader) NextKey() bool { return r.nextKey('}') }

// BeginAttrs opens the attributes of the next value, if it has any. Read them with
// [Reader.NextAttr], and then the value itself.
func (r *Reader) BeginAttrs() bool { return r.peek() == '<' && r.open(KindMap) == KindMap }

// NextAttr is [Reader.NextKey] for attributes.
func (r *Reader) NextAttr() bool { return r.nextKey('>') }

func (r *Reader) nextKey(closer int) bool {
	if !r.more(closer) {
		if closer == '>' && r.peek() == '<' {
			r.expected("a value after the attributes")
		}
		return false
	}
	r.start = r.pos
	switch c := r.peek(); {
	case c == markString:
		if !r.takeString() {
			r.binaryString()
		}
	case c == '"':
		r.noncanonical = true
		r.quotedString()
	case c != endOfInput && classes[c]&classLetter != 0:
		r.noncanonical = true
		r.word()
	default:
		r.expected("a key or '" + string(rune(closer)) + "'")
	}
	if r.peek() != '=' {
		r.expected("'='")
		return false
	}
	r.pos++
	return true
}

// Skip reads past the next value, whatever it holds.
func (r *Reader) Skip() {
	switch r.Next() {
	case KindList:
		for r.NextItem() {
			r.Skip()
		}
	case KindMap:
		for r.NextKey() {
			r.Skip()
		}
	default:
	}
}

func (r *Reader) skipAttrs() {
	if r.BeginAttrs() {
		for r.NextAttr() {
			r.Skip()
		}
	}
}

// Raw reads the next value and returns its bytes, attributes included, or nil after a fault. The
// result points into the input.
func (r *Reader) Raw() []byte {
	r.peek()
	start := r.pos
	r.Skip()
	if r.err != nil {
		return nil
	}
	return r.data[start:r.pos:r.pos]
}

// takeEntity reads the next value if it is #, and reports whether it was. It skips attributes
// only if they belong to #.
func (r *Reader) takeEntity() bool {
	c := r.peek()
	return (c == '#' || c == '<' && r.entityAfterAttrs()) && r.Next() == KindEntity
}

func (r *Reader) entityAfterAttrs() bool {
	ahead := Reader{data: r.data, pos: r.pos, depth: r.depth}
	ahead.skipAttrs()
	return ahead.peek() == '#'
}
