package yson

import "github.com/flowgo/flowgo/flow-core/driver/raw"

// respell appends the one node in data in format f, for a place inside depth containers. On an error
// it returns dst as it was.
func (f Format) respell(dst, data []byte, depth int) ([]byte, error) {
	r := Reader{data: data, depth: depth}
	out := f.copyValue(dst, &r)
	r.depth = 0
	if err := r.Finish(); err != nil {
		return dst, err
	}
	return out, nil
}

func (f Format) copyValue(dst []byte, r *Reader) []byte {
	if r.BeginAttrs() {
		dst = f.copyContainer(dst, r, '<', '>')
		if f == FormatPretty {
			dst = append(dst, ' ')
		}
	}
	switch r.Next() {
	case KindBool:
		return f.appendBool(dst, r.Bool())
	case KindInt:
		return f.appendInt(dst, r.Int64())
	case KindUint:
		return f.appendUint(dst, r.Uint64())
	case KindDouble:
		return f.appendDouble(dst, r.Float64())
	case KindString:
		return f.appendBytes(dst, r.text)
	case KindList:
		return f.copyContainer(dst, r, '[', ']')
	case KindMap:
		return f.copyContainer(dst, r, '{', '}')
	default:
		return append(dst, '#')
	}
}

func (f Format) copyContainer(dst []byte, r *Reader, opener, closer byte) []byte {
	dst = append(dst, opener)
	start, isList := len(dst), closer == ']'
	for isList && r.NextItem() || !isList && r.nextKey(int(closer)) {
		dst = f.appendLineBreak(dst, r.depth)
		if !isList {
			dst = f.appendKey(dst, raw.String(r.text))
		}
		dst = append(f.copyValue(dst, r), ';')
	}
	if len(dst) > start {
		dst = f.appendLineBreak(dst, r.depth)
	}
	return append(dst, closer)
}

func (f Format) appendLineBreak(dst []byte, depth int) []byte {
	if f != FormatPretty {
		return dst
	}
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}

// appendKey appends a key and its equals sign.
func (f Format) appendKey(dst []byte, key string) []byte {
	switch {
	case f != FormatPretty:
		return append(f.appendString(dst, key), '=')
	case key != "" && classes[key[0]]&classLetter != 0 && span(raw.View(key), 0, classWord) == len(key):
		dst = append(dst, key...)
	default:
		dst = f.appendString(dst, key)
	}
	return append(dst, " = "...)
}
