package input

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	ysonStart = regexp.MustCompile(`^(\[\s*)?([{<]\s*(\x01|("(\\.|[^"\\])*"|[\w.%-]+)\s*=)|\{\s*\}\s*;)`)
	// Broken JSON must get an error too, but a line of a log may well start with a bracket.
	jsonStart = regexp.MustCompile(`^\x1e?(\[\s*(null\s*,\s*)*)*\{|^(\[\s*)+("|$)|^\[([-+\d\s.,eE\[\]]|true|false|null)*\],?[ \t]*(\r|\n|$)`)
	// template is text such as "{name} has logged in".
	template = regexp.MustCompile(`^\{+\s*[\w.]+\s*\}`)
	// preamble is what stands above JSON that was copied from a page or a program.
	preamble = regexp.MustCompile("^((```|//|# )[^\r\n]*\\s+)+")
	dsvLine  = regexp.MustCompile(`^[^\s=]+=[^\t]*$|^[^\t=]+=[^\t]*(\t[^\t=]+=[^\t]*)+$`)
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

// reconsiderText looks again at data that the user has not called plain text, now that more columns
// are expected of it. Prose can look like one field of DSV, or like CSV, but it does not name those columns.
func (f *File) reconsiderText() {
	start, err := f.sample()
	if err != nil {
		return // Reading the rows reports it.
	}
	_, extension := SplitName(f.Name)
	switch l := f.findLayout(start); {
	case f.guessed && f.namesColumnInDSV(start):
		f.Format.Syntax = DSV
	case f.guessed && l.isTable():
		f.Format.Syntax = CSV
	case strings.EqualFold(extension, ".txt") && l.isTable() && l.separator == '\t': // That is Excel's name for TSV.
		f.Format.Syntax = TSV
	}
}

func (f *File) namesColumnInDSV(start []byte) bool {
	return slices.ContainsFunc(dsvLines(start), func(line []byte) bool {
		name, _, _ := bytes.Cut(line, []byte("="))
		return f.expected[string(name)]
	})
}

// warnIfNotText points out plain text that may be rows in another format.
func (f *File) warnIfNotText() {
	start, _ := f.sample()
	likely := guessSyntax(start)
	switch l := f.findLayout(start); {
	case len(bytes.TrimSpace(start)) == 0:
		return
	case likely != Text:
	case f.guessed && len(dsvLines(start)) > 0:
		likely = DSV
	case l.isTable(), f.guessed && l.agreeing > 1 && l.agreeing == l.rows:
		likely = CSV
	default:
		return
	}
	f.warn("%s is read as plain text, a line to a row; if it has columns, give --format %s", f.Name, likely)
}
