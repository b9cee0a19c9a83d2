// Package rowcodec converts rows to and from Go values. A [Decoder] or an [Encoder] is planned once
// for a schema and a Go type, and then reaches the fields by their offsets, without reflection.
// A [Converter] plans on demand, and [Derive] makes a schema of a struct.
//
// A row is a count and then its cells, each an id, a physical type and data:
//
//	00 02   00 10 02 68 69   01 03 03
//	2 cells 0: string "hi"   1: int64 -2
//
// Package table has the whole format, and package logical how each column type is stored in it.
//
// # Planning
//
// Planning goes in one direction, reading or writing, and reports all faults together. It builds:
//
//	field    a place in the Go value, with the name of its column (field.go)
//	codec    closures that read and write one logical type as one Go type (codec.go picks them)
//	binding  a column with its field and codec, or with neither if the Go type lacks it
//	op       a binding boiled down to what the fast path needs (direct.go)
//
// The codec of a composite is made of those of its parts: see list.go, dict.go and record.go. The
// scalars are in number.go, text.go and json.go, columns of type any in opaque.go, and the Go type
// any in dynamic.go.
//
// # The path of a cell
//
// Each cell first tries the fast path, in fastpath.go. That knows the common pairs, such as int64
// and an integer, and does nothing but convert a valid value. Whatever it does not expect goes to
// the general path, which handles every pair and words every error:
//
//	reading  Decoder.Decode → readFast, or else table.ReadCell → binding.readCell → codec.read
//	writing  Encoder.Append → Encoder.append, or else binding.appendCell → codec.write → logical.AppendAsCell
//
// A codec works alike for a cell and for a part of a composite, which is YSON. So read takes a
// table.Value, which a cursor also makes of YSON, and write gives YSON, which AppendAsCell respells.
// The parts of a composite have a fast path of their own, readNext and writeNext in direct.go.
package rowcodec
