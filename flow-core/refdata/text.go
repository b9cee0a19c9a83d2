package refdata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// plainText returns text as UTF-8 without a byte-order mark, and with "\n" between its lines.
func plainText(text []byte) (_ []byte, err error) {
	switch {
	case bytes.HasPrefix(text, []byte{0xff, 0xfe}):
		text, err = fromUTF16(text, binary.LittleEndian)
	case bytes.HasPrefix(text, []byte{0xfe, 0xff}):
		text, err = fromUTF16(text, binary.BigEndian)
	}
	if err != nil {
		return nil, err
	}
	text = bytes.TrimLeft(text, "\uFEFF")
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if isText(text) {
		return text, nil
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !isText(line) {
			break
		}
	}
	return nil, fmt.Errorf("line %d is not UTF-8 text; save it as UTF-8", number)
}

// isText refuses NUL too, which is in UTF-16 without a mark and in a file that is not yet filled.
func isText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	if len(data)%2 != 0 {
		return nil, errors.New("the UTF-16 text ends in the middle of a character")
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units))), nil
}
