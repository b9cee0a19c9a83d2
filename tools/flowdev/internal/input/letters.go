package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// LetterColumn marks a row as a dead letter, and holds the format's version.
const LetterColumn = "dead_letter"

// Letter is a dead letter of a file.
type Letter struct {
	Computation, Stream string
	// EventTime is zero if the message had none.
	EventTime time.Time

	message []byte // in binary YSON, which takes a fraction of a tree's memory
	line    int
}

// HoldsLetters reports whether the file's first row is a dead letter.
func (f *File) HoldsLetters() bool {
	start, _ := f.sample() // It has been read before.
	return f.mayStartWith(start, LetterColumn) && isLetter(f.firstRow())
}

func isLetter(row *yson.Node) bool {
	return row.Get(LetterColumn) != nil && row.Get("computation") != nil && row.Get("stream") != nil
}

// ReadLetters reads a file of dead letters to its end, so that nothing runs if one cannot be fed back.
// The messages lose the skipped columns.
func (f *File) ReadLetters(ctx context.Context, skipped ...string) (letters []Letter, err error) {
	for rows := newRecords(f, false, ""); ctx.Err() == nil; {
		row, err := rows.next()
		if errors.Is(err, io.EOF) {
			return letters, nil
		} else if err != nil {
			return nil, err
		}
		letter, err := readLetter(row, skipped)
		if err != nil {
			return nil, rows.locate(err)
		}
		letter.line = rows.line
		letters = append(letters, letter)
	}
	return nil, context.Cause(ctx)
}

func readLetter(row *yson.Node, skipped []string) (letter Letter, err error) {
	if !isLetter(row) {
		return letter, errors.New("the file starts with a dead letter, but this row is none")
	}
	var head struct {
		Version     int    `yson:"dead_letter"`
		Computation string `yson:"computation"`
		Stream      string `yson:"stream"`
		Cut         bool   `yson:"cut"`
	}
	_, err = row.Decode(&head)
	message := row.Get("message")
	switch {
	case head.Version > 1:
		return letter, fmt.Errorf("the dead letter has version %d, which needs a newer flowdev", head.Version)
	case err != nil:
		return letter, err
	case head.Cut:
		return letter, errors.New(`the message was cut to fit its dead letter, and so cannot be fed back; remove the row, or restore the message and set "cut" to false`)
	case message == nil || message.Kind != yson.KindMap:
		return letter, errors.New(`the column "message" of a dead letter must be a map of the message's columns`)
	}
	letter.Computation, letter.Stream = strings.Clone(head.Computation), strings.Clone(head.Stream) // They are parts of the row's text.
	if letter.EventTime, err = letterTime(row.Get("event_time")); err != nil {
		return letter, fmt.Errorf(`column "event_time": %w`, err)
	}
	for _, column := range skipped {
		message.Delete(column)
	}
	letter.message, err = yson.MarshalFormat(message, yson.FormatBinary)
	return letter, err
}

// letterTime reads a timestamp as flowdev writes it, or as a cluster does: in microseconds.
func letterTime(n *yson.Node) (time.Time, error) {
	switch {
	case n == nil || n.Kind == yson.KindEntity:
		return time.Time{}, nil
	case n.Kind == yson.KindInt:
		return time.UnixMicro(n.Int), nil
	case n.Kind == yson.KindUint:
		return time.UnixMicro(int64(n.Uint)), nil
	}
	return yson.ParseTime(n.Text)
}

// Messages returns a file whose rows are the messages of some of this file's letters. It needs no Close.
func (f *File) Messages(letters []Letter) *File {
	return &File{Name: f.Name, Format: Format{Syntax: YSON, exact: true}, Info: f.Info, letters: letters}
}

// messageRows reads the messages of letters.
type messageRows struct {
	letters []Letter
	last    Letter
}

func (r *messageRows) next() (*yson.Node, int, error) {
	if len(r.letters) == 0 {
		return nil, r.last.line, io.EOF
	}
	r.last, r.letters = r.letters[0], r.letters[1:]
	row, err := yson.Parse(r.last.message)
	return row, r.last.line, err
}

// EventTime returns that of the last row read if it comes from a dead letter, or else zero.
func (r *Reader) EventTime() time.Time {
	if messages, ok := r.records.source.(*messageRows); ok {
		return messages.last.EventTime
	}
	return time.Time{}
}
