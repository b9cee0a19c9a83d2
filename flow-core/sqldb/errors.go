package sqldb

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// mark returns a driver's error as a temporary one if no message is to blame. It adds to what
// [flow.IsTemporary] knows by itself, which cannot tell a connection that was cut from a text that is too short.
func mark(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || isSQLiteFailure(err) {
		return flow.Temporary(err)
	}
	return err
}

// sqliteFailures start the texts of SQLite's errors for which no message is to blame. It has no SQLSTATEs,
// and each of its drivers has another type of error.
var sqliteFailures = []string{
	"database is locked", "database table is locked", "database or disk is full", "database disk image is malformed",
	"disk I/O error", "out of memory", "unable to open database file", "file is not a database", "attempt to write a readonly database",
	"no such table: ", "no such column: ",
}

func isSQLiteFailure(err error) bool {
	text := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
	return slices.ContainsFunc(sqliteFailures, func(start string) bool { return strings.HasPrefix(text, start) })
}

// markUnlessEnd is mark for the calls where a bare [io.EOF] is no error, but the end of the rows.
func markUnlessEnd(err error) error {
	if err == io.EOF { //nolint:errorlint // Package sql compares it so.
		return err
	}
	return mark(err)
}
