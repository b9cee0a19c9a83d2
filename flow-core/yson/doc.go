// Package yson reads and writes YSON, the data format of YTsaurus, in its text and binary
// spellings. It follows the struct tags, hooks and bytes of the official Go package, so types and
// stored state carry over.
//
// # For pipelines
//
// Most business code only puts yson tags on its structs and never imports this package. The rest
// needs a few names:
//
//   - [Duration], [Time] and [Size] as field types;
//   - [RawValue] for a value that stays encoded, and [Node] for one of no fixed shape;
//   - [Marshal] and [Unmarshal];
//   - [Marshaler] and [Unmarshaler] for a type with a form of its own, or [StreamMarshaler] and
//     [StreamUnmarshaler], which work token by token on a [Writer] and a [Reader].
//
// # For tools
//
// [Parse] gives a tree that keeps attributes, order and positions. [Node.Decode] loads a config from
// it by the worker's more lenient rules, of which [ParseTime] is one. [FragmentReader] streams rows.
//
// # For runtimes
//
// [Codec] and the Append functions serve flow-server's states and rows. Business code has no use for them.
//
// # Struct tags
//
// A field's key is its name, unless a tag `yson:"name,option,..."` gives another. The name "-"
// skips the field. An embedded struct without a tag is flattened; when names clash the shallower
// field wins, and fields of equal depth are dropped. The options are:
//
//	omitempty  leave out false, 0, nil, and strings, slices, arrays and maps of length 0
//	attr       the field is an attribute of the struct's node
//	attrs      the field is a map of all the attributes
//	value      the field takes the place of the struct's map
//	was=NAME   also read the key NAME, which the field had before; it may be repeated
//
// # Values
//
// A []byte is a string, or # if nil. Other slices and arrays are lists. Maps are written in key
// order, so equal values give equal bytes; a key is a string, an integer, or has text or binary
// marshaling methods. A nil pointer is #. A time.Duration is nanoseconds, a [Duration]
// milliseconds. An interface receives nil, bool, int64, uint64, float64, string, []any,
// map[string]any or *[ValueWithAttrs].
//
// # Hooks
//
// A type's own methods come first: [Marshaler] or [StreamMarshaler], then encoding.TextMarshaler,
// then encoding.BinaryMarshaler, and their counterparts for reading. A marshaling method with a
// pointer receiver also serves plain values of the type, provided that the type has an unmarshaling
// method to read the result back.
//
// # How the parts fit
//
// The [Reader] is the only parser, for text and binary alike. Each Go type gets a plan on first use,
// which the encoder, the decoder and the loader of configs all follow. The decoder first tries the
// bytes that the encoder would have written, and notes any others, so that a [Codec] knows when
// stored state holds more than its Go type and must be merged.
package yson
