package flow

import (
	"fmt"
	"strings"
)

// DecodeError is the cause that [Input.OnFailure] gets for a message that does not fit the input's
// type, so that no handler has seen it. Find it with errors.As.
type DecodeError struct {
	// Stream is the stream that the message came from.
	Stream string
	// Err names the column, and says what is wrong with its value.
	Err error
}

// Error returns the text of Err.
func (e *DecodeError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *DecodeError) Unwrap() error { return e.Err }

// StateError says that stored state does not fit the code, as when a later release has written it.
// No message is at fault, so it fails the batch, and never reaches [Input.OnFailure] or the dead letters.
type StateError struct{ Err error }

// Error returns the text of Err.
func (e *StateError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *StateError) Unwrap() error { return e.Err }

// PanicError is the cause that [Input.OnFailure] gets when a handler has panicked. Find it with errors.As.
type PanicError struct {
	// Value is what was given to panic.
	Value any
	// Frames are the innermost frames of the program's own code, each a function with its file and line.
	Frames []string
}

// Error returns the value and the frames.
func (e *PanicError) Error() string {
	return fmt.Sprintf("panic: %v [at %s]", e.Value, strings.Join(e.Frames, " < "))
}

// Unwrap returns the value if that is an error.
func (e *PanicError) Unwrap() error {
	cause, _ := e.Value.(error)
	return cause
}
