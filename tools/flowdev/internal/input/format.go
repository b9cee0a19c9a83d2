package input

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Format is the way a file spells its rows. It can be used as a command-line flag.
type Format string

// The formats that we read.
const (
	JSON Format = "jsonl"
	YSON Format = "yson"
	Text Format = "text"
)

const readable = "JSON Lines (.jsonl, .ndjson, .json), YSON (.yson) and plain text (.txt, .text, .log, .md, .go)"

var extensions = map[string]Format{
	".jsonl": JSON, ".ndjson": JSON, ".json": JSON,
	".yson": YSON,
	".txt":  Text, ".text": Text, ".log": Text, ".md": Text, ".go": Text,
}

// String returns the format's name.
func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (*Format) Type() string { return "FORMAT" }

// Set accepts the name of a format.
func (f *Format) Set(name string) error {
	format := extensions["."+strings.ToLower(name)]
	if format == "" {
		return fmt.Errorf("the formats are %s, %s and %s", JSON, YSON, Text)
	}
	*f = format
	return nil
}

// FormatOf returns the format that a file's extension names, or nothing.
func FormatOf(path string) Format { return extensions[strings.ToLower(filepath.Ext(path))] }

var (
	jsonStart = regexp.MustCompile(`^(\[\s*)?\{\s*("(\\.|[^"\\])*"\s*:|\})`)
	ysonStart = regexp.MustCompile(`^(\[\s*)?\{\s*(\x01|("(\\.|[^"\\])*"|[\w.%-]+)\s*=|\}\s*;)`)
)

// guessFormat tells the format of data that has no file name from its first column.
func guessFormat(start []byte) Format {
	switch start = bytes.TrimSpace(start); {
	case ysonStart.Match(start):
		return YSON
	case jsonStart.Match(start):
		return JSON
	}
	return Text
}
