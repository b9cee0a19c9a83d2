package logical

import "github.com/flowgo/flowgo/flow-server/internal/table"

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
