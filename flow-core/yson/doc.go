// Package yson reads and writes YSON, the data format of YTsaurus, in its text and binary
// spellings. It follows the struct tags, hooks and bytes of the official Go package, so types and
// stored state carry over.
//
// [Marshal] and [Unmarshal] map Go values. [Parse] builds a [Node] tree that keeps attributes,
// order and positions, and [Node.Decode] loads a config from it by the worker's more lenient rules.
// [Reader] and [Writer] work token by token, and [FragmentReader] streams rows.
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
package yson
