package logical

import (
	"encoding/hex"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// IsPacked reports whether the kind is stored as a string of packed bytes, which differ from the
// text that people know: a decimal, a UUID or a time with a zone.
func IsPacked(k table.Kind) bool { return k == table.Decimal || k == table.UUID || k.IsZoned() }

// Unpack appends the text of a stored value of a packed type.
func Unpack(dst []byte, t *table.Type, stored []byte) ([]byte, error) {
	switch t.Kind {
	case table.Decimal:
		return formatDecimal(t, dst, stored)
	case table.UUID:
		return formatUUID(dst, stored)
	default:
		return formatZoned(t.Kind, dst, stored)
	}
}

// Pack undoes [Unpack].
func Pack(dst []byte, t *table.Type, text []byte) ([]byte, error) {
	switch t.Kind {
	case table.Decimal:
		return parseDecimal(t, dst, text)
	case table.UUID:
		return parseUUID(dst, text)
	default:
		return parseZoned(t.Kind, dst, text)
	}
}

// UUIDSize is the number of bytes in a stored UUID.
const UUIDSize = 16

const uuidTextSize = 36

// uuidGroups lists the bytes between the dashes of a UUID's text.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

func checkUUID(stored []byte) error {
	if len(stored) != UUIDSize {
		return fmt.Errorf("a uuid has %d bytes, not %d", UUIDSize, len(stored))
	}
	return nil
}

// formatUUID appends the canonical text, which shows the bytes in their stored order.
func formatUUID(dst, stored []byte) ([]byte, error) {
	if err := checkUUID(stored); err != nil {
		return dst, err
	}
	var text [uuidTextSize]byte
	hex.Encode(text[0:], stored[0:4])
	hex.Encode(text[9:], stored[4:6])
	hex.Encode(text[14:], stored[6:8])
	hex.Encode(text[19:], stored[8:10])
	hex.Encode(text[24:], stored[10:])
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
	return append(dst, text[:]...), nil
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
		return dst, fmt.Errorf("%s is not a uuid such as 123e4567-e89b-12d3-a456-426614174000", table.Quote(text))
	}
	return dst, nil
}
