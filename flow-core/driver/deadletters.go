package driver

// DeadLetters asks the runtime to set an input's failed messages aside, as rows of flow.DeadLetter.
type DeadLetters struct {
	// Output is among the job's outputs, and only the runtime writes to it.
	Output *Output
	// MaxShare is the part of the job's latest messages that may be set aside, from 0 to 1.
	MaxShare float64
}

// LetterDecoder is a [Scope] that reads the message of a dead letter as it would read a row.
type LetterDecoder interface {
	DecodeLetter(message []byte, dst any) error
}

// ConfigError marks a failure that is the fault of the config, and not of the message that met it.
// It fails the batch, and never makes a dead letter.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }
