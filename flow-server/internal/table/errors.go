package table

import (
	"fmt"
	"strconv"
)

// InColumn puts the name of a column before an error. It returns nil for nil.
func InColumn(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", name, err)
}

// InMember puts the name or the position of a member of t before an error.
func InMember(t *Type, i int, err error) error {
	if t.HasNames() {
		return fmt.Errorf("member %q: %w", t.Members[i].Name, err)
	}
	return fmt.Errorf("element %d: %w", i, err)
}

// InItem puts the position in a list before an error.
func InItem(i int, err error) error { return fmt.Errorf("item %d: %w", i, err) }

// shownBytes is how much of a long value appears in a message.
const shownBytes = 48

// Quote returns the start of a string for a message.
func Quote[S string | []byte](s S) string {
	return strconv.Quote(string(s[:min(len(s), shownBytes)])) + ellipsis(len(s))
}

func ellipsis(size int) string {
	if size > shownBytes {
		return "..."
	}
	return ""
}
