package table

import (
	"encoding/hex"
	"fmt"
)

const (
	uuidSize     = 16
	uuidTextSize = 36
)

// uuidGroups lists the bytes between the dashes of a UUID's text.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

func checkUUID(stored []byte) error {
	if len(stored) != uuidSize {
		return fmt.Errorf("a uuid has %d bytes, not %d", uuidSize, len(stored))
	}
	return nil
}

// formatUUID appends the canonical text, which shows the bytes in their stored order.
func formatUUID(dst, stored []byte) ([]byte, error) {
	if err := checkUUID(stored); err != nil {
		return dst, err
	}
	for i, size := range uuidGroups {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst, stored = hex.AppendEncode(dst, stored[:size]), stored[size:]
	}
	return dst, nil
}

func parseUUID(dst, text []byte) ([]byte, error) {
	ok := len(text) == uuidTextSize
	for i, pos := 0, 0; ok && i < len(uuidGroups); i++ {
		var err error
		end := pos + 2*uuidGroups[i]
		dst, err = hex.AppendDecode(dst, text[pos:end])
		ok, pos = err == nil && (end == len(text) || text[end] == '-'), end+1
	}
	if !ok {
		return dst, fmt.Errorf("%s is not a uuid such as 123e4567-e89b-12d3-a456-426614174000", quote(text))
	}
	return dst, nil
}
