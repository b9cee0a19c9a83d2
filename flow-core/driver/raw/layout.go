package raw

// Slice has the layout of every slice.
type Slice struct {
	Data     Pointer
	Len, Cap int
}

// Load returns the 1, 2, 4 or 8 bytes at p as an unsigned integer.
func (p Pointer) Load(size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p.p)
	case 4:
		return uint64(*(*uint32)(p.p))
	case 2:
		return uint64(*(*uint16)(p.p))
	}
	return uint64(*(*uint8)(p.p))
}

// Store writes the low 1, 2, 4 or 8 bytes of bits to the bool or number at p.
func (p Pointer) Store(size uintptr, bits uint64) {
	switch size {
	case 8:
		*(*uint64)(p.p) = bits
	case 4:
		*(*uint32)(p.p) = uint32(bits)
	case 2:
		*(*uint16)(p.p) = uint16(bits)
	default:
		*(*uint8)(p.p) = uint8(bits)
	}
}
