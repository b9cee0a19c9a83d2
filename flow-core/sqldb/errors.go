package sqldb

import (
	"errors"
	"io"
	"slices"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// setUpStates are the SQLSTATEs of a database that is not set up for the code: it lacks a privilege,
// a table, a column, a catalog or a schema. Every message would fail alike until that is mended.
var setUpStates = []string{"42501", "42P01", "42703", "3D000", "3F000"}

// mark returns a driver's error as a temporary one if no message is to blame. It adds to what
// [flow.IsTemporary] knows by itself, which cannot tell a connection that was cut from a text that is too short.
func mark(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return flow.Temporary(err)
	}
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) && slices.Contains(setUpStates, coded.SQLState()) {
		return flow.Temporary(err)
	}
	return err
}

// markUnlessEnd is mark for the calls where a bare [io.EOF] is no error, but the end of the rows.
func markUnlessEnd(err error) error {
	if err == io.EOF { //nolint:errorlint // Package sql compares it so.
		return err
	}
	return mark(err)
}
