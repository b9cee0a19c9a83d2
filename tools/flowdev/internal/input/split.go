package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// maxRowText is the most bytes that one row may take in a file of any format.
const maxRowText = yson.MaxItemSize

var (
	errOpenList = errors.New("the file ends, but its list of rows is not closed with ]")
	errNotText  = errors.New("the line holds a NUL byte, so this is not plain text; we read " + readable)
)

// splitter cuts text or JSON into the text of its rows, and knows the line on which each begins.
type splitter struct {
	source  io.Reader
	limit   int  // of a row's bytes
	ended   bool // at the true end of the data; the scanner also calls a failed read the end
	scanner *bufio.Scanner
	line    int // of the last row returned, or of the one that failed
	next    int // line of the first byte not yet consumed
	inList  bool
	// keepBlank says that a blank line is a row too.
	keepBlank bool

	// How far the unfinished row has been scanned, so that more data never means starting again.
	scanned, depth int
	quoted         bool
}

func newSplitter(r io.Reader, syntax Syntax, limit int) *splitter {
	s := &splitter{source: r, limit: limit, next: 1, keepBlank: syntax != Text}
	s.scanner = bufio.NewScanner(s)
	// The buffer doubles, and from this size it reaches the limit with the least garbage.
	s.scanner.Buffer(make([]byte, limit>>10), limit)
	if syntax == JSON {
		s.scanner.Split(s.splitObject)
	} else {
		s.scanner.Split(s.splitLine)
	}
	return s
}

// Read feeds the scanner.
func (s *splitter) Read(dst []byte) (int, error) {
	n, err := s.source.Read(dst)
	s.ended = errors.Is(err, io.EOF)
	return n, err
}

// row returns the next row's text, valid until the next call, or io.EOF.
func (s *splitter) row() ([]byte, error) {
	if s.scanner.Scan() {
		return s.scanner.Bytes(), nil
	}
	switch err := s.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("the row is longer than the limit of %d MiB", s.limit>>20)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

// splitLine yields lines, whichever of LF, CRLF and CR ends them.
func (s *splitter) splitLine(data []byte, _ bool) (int, []byte, error) {
	for start := 0; start < len(data); {
		s.line = s.next
		end := len(data)
		if i := bytes.IndexAny(data[start+s.scanned:], "\n\r\x00"); i >= 0 {
			end = start + s.scanned + i
		}
		if end < len(data) && data[end] == 0 {
			return 0, nil, errNotText
		}
		if !s.ended && (end == len(data) || end == len(data)-1 && data[end] == '\r') {
			s.scanned = end - start
			return start, nil, nil
		}
		line := data[start:end]
		s.scanned = 0
		s.next++
		start = min(end+1, len(data))
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			start++
		}
		if s.isRow(line) {
			return start, line, nil
		}
	}
	return len(data), nil, nil
}

func (s *splitter) isRow(line []byte) bool { return s.keepBlank || len(bytes.TrimSpace(line)) > 0 }

// splitObject yields the JSON objects that follow one another, bare or in a list.
// A row that is cut short is yielded too, for the parser to say what is wrong with it.
func (s *splitter) splitObject(data []byte, _ bool) (int, []byte, error) {
	start, err := s.skipToRow(data)
	s.line = s.next
	switch {
	case err != nil:
		return 0, nil, err
	case start == len(data) && s.ended && s.inList:
		return 0, nil, errOpenList
	case start == len(data):
		return start, nil, nil
	}
	row := data[start:]
	if s.scanObject(row) {
		row = row[:s.scanned]
	} else if !s.ended {
		return start, nil, nil
	}
	s.scanned, s.depth, s.quoted = 0, 0, false
	s.next += bytes.Count(row, []byte("\n"))
	return start + len(row), row, nil
}

func (s *splitter) skipToRow(data []byte) (int, error) {
	for i, c := range data {
		switch {
		case c == '{':
			return i, nil
		case c == '\n':
			s.next++
		case c == ' ', c == '\t', c == '\r', c == ',':
		case c == '[' && !s.inList, c == ']' && s.inList:
			s.inList = !s.inList
		default:
			found, _ := utf8.DecodeRune(data[i:])
			return 0, fmt.Errorf("found %q where a row should begin: a row of JSON Lines is an object such as {\"column\": 1}; --format names another format", found)
		}
	}
	return len(data), nil
}

// scanObject moves s.scanned towards the end of the object that begins row, and reports whether it got there.
func (s *splitter) scanObject(row []byte) bool {
	for s.skipPlain(row) {
		c := row[s.scanned]
		s.scanned++
		switch {
		case c == '"':
			s.quoted = !s.quoted
		case s.quoted && c == '\\':
			s.scanned++
		case s.quoted && c == '\n':
			return true // No JSON string spans lines.
		case s.quoted:
		case c == '{':
			// A row that lacks its closing brace must not swallow the rest of the file.
			if s.depth == 1 && startsNextRow(row[:s.scanned-1]) {
				s.scanned--
				return true
			}
			s.depth++
		case c == '}':
			s.depth--
			if s.depth == 0 {
				return true
			}
		}
	}
	return false
}

// isStructural has the bytes on which the end of an object depends.
var isStructural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true}

// skipPlain moves s.scanned to the next structural byte, and reports whether there is one.
func (s *splitter) skipPlain(row []byte) bool {
	i := s.scanned
	for i < len(row) && !isStructural[row[i]] {
		i++
	}
	s.scanned = i
	return i < len(row)
}

// startsNextRow reports whether a brace after these bytes of a JSON object opens a line of its own
// without being the value of a member or an item of a list.
func startsNextRow(before []byte) bool {
	if before[len(before)-1] != '\n' {
		return false
	}
	before = bytes.TrimSpace(before)
	return !bytes.ContainsAny(before[len(before)-1:], ":[,")
}
