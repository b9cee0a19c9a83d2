// Package guid holds the 128-bit identifiers of YTsaurus and their text form.
package guid

import (
	"fmt"
	"strconv"
	"strings"
)

// GUID is a YTsaurus identifier, such as that of a job or a partition.
type GUID struct {
	First  uint64 // the low 64 bits
	Second uint64 // the high 64 bits
}

// Parse reads the text form: four groups of 32 bits in hex, the most significant first.
func Parse(text string) (GUID, error) {
	groups := strings.SplitN(text, "-", 4)
	var parts [4]uint64
	for i := range parts {
		var err error
		if i < len(groups) {
			parts[i], err = strconv.ParseUint(groups[i], 16, 32)
		}
		if i >= len(groups) || err != nil {
			return GUID{}, fmt.Errorf("invalid GUID %.64q: want four groups of up to 8 hex digits, as in 1-2f-3-4a", text)
		}
	}
	return GUID{First: parts[2]<<32 | parts[3], Second: parts[0]<<32 | parts[1]}, nil
}

// String returns the text form, in lower case and without leading zeros.
func (g GUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x", g.Second>>32, uint32(g.Second), g.First>>32, uint32(g.First))
}

// MarshalText implements [encoding.TextMarshaler].
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *GUID) UnmarshalText(text []byte) (err error) {
	*g, err = Parse(string(text))
	return err
}
