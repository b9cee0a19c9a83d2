package yson

import (
	"errors"
	"fmt"
	"io"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Writer builds YSON token by token and supplies the separators. The first fault sticks, and
// [Writer.Finish] reports it. Nothing but a whole, valid node reaches the output.
type Writer struct {
	out    io.Writer
	format Format

	// Tokens gather in binary and are respelled on the way out, so the Reader checks their order.
	tokens []byte
	depth  int
	outer  nesting // where the value that a hook is writing lies
	err    error
}

// NewWriter returns a Writer of one text node.
func NewWriter(out io.Writer) *Writer { return NewWriterFormat(out, FormatText) }

// NewWriterFormat returns a Writer of one node, which goes to out on Finish.
func NewWriterFormat(out io.Writer, f Format) *Writer { return &Writer{out: out, format: f} }

// Entity writes #.
func (w *Writer) Entity() { w.endValue(append(w.tokens, '#')) }

// Bool writes a boolean.
func (w *Writer) Bool(v bool) { w.endValue(AppendBool(w.tokens, v)) }

// Int64 writes a signed integer.
func (w *Writer) Int64(v int64) { w.endValue(AppendInt(w.tokens, v)) }

// Uint64 writes an unsigned integer.
func (w *Writer) Uint64(v uint64) { w.endValue(AppendUint(w.tokens, v)) }

// Float64 writes a double.
func (w *Writer) Float64(v float64) { w.endValue(AppendDouble(w.tokens, v)) }

// String writes a string.
func (w *Writer) String(s string) { w.endValue(AppendString(w.tokens, s)) }

// Bytes writes a string.
func (w *Writer) Bytes(b []byte) { w.String(raw.String(b)) }

// RawNode writes a node that is already YSON.
func (w *Writer) RawNode(data []byte) { w.Any(RawValue(data)) }

// Any writes v as [Marshal] would.
func (w *Writer) Any(v any) {
	if w.err != nil {
		return
	}
	e := encoder{nesting: nesting{depth: w.outer.depth + w.depth, hops: w.outer.hops}}
	tokens := e.dynamic(w.tokens, v)
	w.err = e.result()
	w.endValue(tokens)
}

// BeginList opens a list.
func (w *Writer) BeginList() { w.begin('[') }

// EndList closes a list.
func (w *Writer) EndList() { w.end(']') }

// BeginMap opens a map.
func (w *Writer) BeginMap() { w.begin('{') }

// EndMap closes a map.
func (w *Writer) EndMap() { w.end('}') }

// BeginAttrs opens the attributes of the next value.
func (w *Writer) BeginAttrs() { w.begin('<') }

// EndAttrs closes the attributes. Their value must follow.
func (w *Writer) EndAttrs() {
	w.depth--
	w.tokens = append(w.tokens, '>')
}

// MapKeyString writes the key of the next value in a map or among attributes.
func (w *Writer) MapKeyString(key string) { w.tokens = FormatBinary.appendKey(w.tokens, key) }

// MapKeyBytes is [Writer.MapKeyString] for bytes.
func (w *Writer) MapKeyBytes(key []byte) { w.MapKeyString(raw.String(key)) }

// Err returns the first fault so far.
func (w *Writer) Err() error { return w.err }

// Finish writes the node and returns the first fault. Call it once, and not from a hook.
func (w *Writer) Finish() error {
	if w.out == nil {
		return errors.New("the Writer has no output to finish")
	}
	if w.err != nil {
		return w.err
	}
	out, err := w.format.respell(nil, w.tokens, 0)
	if err != nil {
		w.err = fmt.Errorf("the calls to the Writer do not make one node: %w", err)
		return w.err
	}
	_, w.err = w.out.Write(out)
	return w.err
}

func (w *Writer) begin(opener byte) {
	w.depth++
	w.tokens = append(w.tokens, opener)
}

func (w *Writer) end(closer byte) {
	w.depth--
	w.endValue(append(w.tokens, closer))
}

func (w *Writer) endValue(tokens []byte) {
	w.tokens = tokens
	if w.depth > 0 {
		w.tokens = append(w.tokens, ';')
	}
}
