package flow

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// DeadLetters sets aside each message that does not decode, or whose handler fails or panics. That
// call's outputs, timers and state changes are undone, a [DeadLetter] goes to the stream, and the
// batch goes on. In a derived spec the stream goes to a queue of its name, unless it has another sink.
//
// The batch fails instead, and Flow retries it, if the error may pass (see [IsTemporary]) or is a
// mistake in the config. It also fails if more than a tenth of the job's last 1,000 messages would be
// set aside, once there have been 100. The dynamic parameter max_dead_letter_share sets that share.
//
// Calls are undone as for [Input.OnFailure], which an input cannot have as well.
func (in *Input[T]) DeadLetters(stream string) *Input[T] {
	d := in.job.declare()
	if in.declared.DeadLetters != nil {
		in.job.fault("the input of %v has DeadLetters twice", in.declared.Type)
	}
	out := &driver.Output{Type: rowType[DeadLetter](), Stream: stream, Site: driver.CallSite()}
	d.Outputs = append(d.Outputs, out)
	in.declared.DeadLetters = &driver.DeadLetters{Output: out, MaxShare: in.job.maxDeadLetterShare()}
	return in
}

type deadLetterParameters struct {
	MaxShare float64 `yson:"max_dead_letter_share"`
}

func (p *deadLetterParameters) Validate() error {
	if p.MaxShare >= 0 && p.MaxShare <= 1 {
		return nil
	}
	return fmt.Errorf("max_dead_letter_share is %v, but must be from 0 to 1, as 0.1 is for a tenth", p.MaxShare)
}

// maxDeadLetterShare reads the parameter once, so that a mistake in it is reported once.
func (j *Job) maxDeadLetterShare() float64 {
	for _, in := range j.declare().Inputs {
		if in.DeadLetters != nil {
			return in.DeadLetters.MaxShare
		}
	}
	parameters := deadLetterParameters{MaxShare: 0.1}
	_ = j.DynamicParameters(&parameters) // Its error fails the set-up by itself.
	return parameters.MaxShare
}

// DeadLetter is the row that [Input.DeadLetters] writes for a message. Any message fits.
type DeadLetter struct {
	// Version is that of this format: 1. Its column tells tools that a row is a dead letter.
	Version int64 `yson:"dead_letter"`
	// Computation could not take the message, which came from Stream.
	Computation string `yson:"computation"`
	Stream      string `yson:"stream"`
	MessageID   string `yson:"message_id"`
	// Key is a map of the key's columns. It is null in a computation that has no key.
	Key yson.RawValue `yson:"key"`
	// EventTime is the message's own, or zero if its time column could not be read.
	EventTime time.Time `yson:"event_time"`
	// Cause is "decode" for a [DecodeError], "panic" for a [PanicError], and "error" for any other.
	Cause string `yson:"cause"`
	// Error is the error's text, with its secrets hidden, and at most 8 KiB of it.
	Error string `yson:"error"`
	// Cut says that the message was too large, too deeply nested or malformed. Message then has only
	// the start of the columns at fault, as text, or is null.
	Cut bool `yson:"cut"`
	// Message is a map by column name. Times, intervals, decimals and UUIDs are text there.
	Message yson.RawValue `yson:"message"`
}

// Decode reads the message into the struct that dst points to, for a step that feeds dead letters
// back. It refuses a message that was cut.
func (l DeadLetter) Decode(ctx *Context, dst any) error {
	decoder, ok := ctx.scope().(driver.LetterDecoder)
	switch {
	case !ok:
		return errors.New("flow: DeadLetter.Decode needs a newer flow-server; upgrade that module")
	case l.Version != 1:
		return fmt.Errorf("the column dead_letter is %d, and this release reads dead letters of version 1", l.Version)
	case l.Cut:
		return fmt.Errorf("message %q was cut to fit its dead letter, and so cannot be fed back", l.MessageID)
	}
	return decoder.DecodeLetter(l.Message, dst)
}
