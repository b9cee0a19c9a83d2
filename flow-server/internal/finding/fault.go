package finding

import "fmt"

// Fault is an error that belongs to a key of one computation's or resource's spec.
type Fault struct {
	// Path leads from the entry in spec, or if Dynamic in dynamic_spec, to the key at fault. It may be empty.
	// In a list, an element selects the string that equals it, or the column of that name.
	Path    []string
	Dynamic bool
	Err     error
}

// Faultf returns a fault at a path of the static spec.
func Faultf(path []string, format string, args ...any) *Fault {
	return &Fault{Path: path, Err: fmt.Errorf(format, args...)}
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }
