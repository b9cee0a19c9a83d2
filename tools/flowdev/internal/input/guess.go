package input

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	ysonStart = regexp.MustCompile(`^(\[\s*)?([{<]\s*(\x01|("(\\.|[^"\\])*"|[\w.%-]+)\s*=)|\{\s*\}\s*;)`)
	// Broken JSON must get an error too, but a line of a log may well start with a bracket.
	jsonStart = regexp.MustCompile(`^(\[\s*)*\{|^(\[\s*)+("|$)|^\[([-+\d\s.,eE\[\]]|true|false|null)*\],?[ \t]*(\r|\n|$)`)
	// template is text such as "{name} has logged in".
	template = regexp.MustCompile(`^\{+\s*[\w.]+\s*\}`)
	// preamble is what stands above JSON that was copied from a page or a program.
	preamble = regexp.MustCompile("^((```|//)[^\r\n]*\\s+)+")
	dsvLine  = regexp.MustCompile(`^[^\s=]+=[^\t]*(\t[^\t=]+=[^\t]*)*$`)
)

// guessSyntax tells the syntax of data that has no file name from its first bytes. No data is no rows.
func guessSyntax(start []byte) Syntax {
	switch start = bytes.TrimSpace(start); {
	case ysonStart.Match(start):
		return YSON
	case len(start) == 0, startsLikeJSON(preamble.ReplaceAll(start, nil)):
		return JSON
	}
	if lines := dsvLines(start); slices.ContainsFunc(lines, func(line []byte) bool { return bytes.ContainsRune(line, '\t') }) {
		return DSV
	}
	return Text
}

func startsLikeJSON(start []byte) bool { return jsonStart.Match(start) && !template.Match(start) }

// dsvLines returns the lines that are not blank, if all of them could be DSV. The last may be cut short, and is excused.
func dsvLines(start []byte) [][]byte {
	lines := bytes.FieldsFunc(start, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines {
		if !dsvLine.Match(line) && (i == 0 || i < len(lines)-1) {
			return nil
		}
	}
	return lines
}

// reconsiderText looks again at data that was only guessed to be plain text, now that more columns
// are expected of it. Prose can look like one field of DSV, or like CSV, but it does not name those columns.
func (f *File) reconsiderText() {
	start, err := f.sample()
	if err != nil {
		return // Reading the rows reports it.
	}
	if lines := dsvLines(start); len(lines) > 0 {
		if name, _, _ := bytes.Cut(lines[0], []byte("=")); f.expected[string(name)] {
			f.Format.Syntax = DSV
		}
		return
	}
	if l := f.findLayout(start); l.matches > 0 && l.agreeing > 1 {
		f.Format.Syntax = CSV
	}
}

// warnIfTable points out plain text that may be a table of columns that we do not know.
func (f *File) warnIfTable() {
	start, _ := f.sample()
	if len(dsvLines(start)) > 0 {
		f.warn("%s is read as plain text; if it is DSV, give --format dsv", f.Name)
	} else if l := f.findLayout(start); l.agreeing > 1 && l.agreeing == l.rows {
		f.warn("%s is read as plain text; if it is a table, give --format csv", f.Name)
	}
}
