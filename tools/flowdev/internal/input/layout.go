package input

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
)

// layout says where the table is in a file of CSV or TSV.
type layout struct {
	separator rune
	line      int // of the header; 0 if there is no row
	// titled says that some text stands above the header.
	titled bool
	// padded says that a space follows each separator.
	padded bool
	// macLineEnds says that a lone CR ends each line.
	macLineEnds bool

	// These say how well the first rows bear the layout out.
	matches  int // names in the header that are expected
	rows     int // from the header on
	agreeing int // those of the rows that are as long as the header, if that has several fields
	wider    int // those of the rows that are longer than the header
}

// isTable reports whether the first rows are surely no prose. A line of that may name one column between two
// commas by chance, so such a header below the first row must be borne out by all rows after it.
func (l layout) isTable() bool {
	if l.matches > 1 {
		return true
	}
	return l.matches > 0 && l.agreeing > 1 && (l.agreeing == l.rows || !l.titled && 2*l.agreeing > l.rows)
}

// sampleRow is one of the first rows of a file that are not empty.
type sampleRow struct {
	line     int
	fields   []string
	filled   int
	afterGap bool
}

const maxSampleRows = 100

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

// endsInLoneCR tells by the first line outside quotes, since a cell may have line ends of another kind.
var endsInLoneCR = regexp.MustCompile(`^([^"\r\n]|"[^"]*")*\r[^\n]`)

// findLayout returns the layout that fits the start of a file best.
func (f *File) findLayout(start []byte) layout {
	macLineEnds := endsInLoneCR.Match(start)
	if macLineEnds {
		start = bytes.ReplaceAll(start, []byte("\r"), []byte("\n"))
	}
	separators := ",;\t"
	if f.Format.Syntax == TSV {
		separators = "\t"
	}
	if hint := separatorLine.FindSubmatch(start); hint != nil {
		separators, start = string(hint[1]), append([]byte("\n"), start[len(hint[0]):]...)
	}
	var layouts []layout
	for _, separator := range cmp.Or(f.Format.Separator, separators) {
		layouts = append(layouts, f.layoutWith(separator, sampleRows(start, separator)))
	}
	best := slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(cmp.Compare(a.matches, b.matches), cmp.Compare(a.agreeing, b.agreeing), cmp.Compare(b.wider, a.wider))
	})
	best.macLineEnds = macLineEnds
	return best
}

func sampleRows(start []byte, separator rune) (rows []sampleRow) {
	reader := csv.NewReader(bytes.NewReader(start))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	for previous := 0; len(rows) < maxSampleRows; {
		fields, err := reader.Read()
		if err != nil {
			break
		}
		row := sampleRow{fields: fields, filled: countFilled(fields)}
		if row.filled > 0 {
			row.line, _ = reader.FieldPos(0)
			row.afterGap = row.line > previous+1
			previous = row.line + strings.Count(strings.Join(fields, ""), "\n")
			rows = append(rows, row)
		}
	}
	return rows
}

func countFilled(fields []string) (count int) {
	for _, field := range fields {
		if strings.TrimSpace(field) != "" {
			count++
		}
	}
	return count
}

func (f *File) layoutWith(separator rune, rows []sampleRow) layout {
	l := layout{separator: separator, line: f.Format.HeaderLine}
	header := slices.IndexFunc(rows, func(row sampleRow) bool { return row.line == l.line })
	if l.line == 0 && len(rows) > 0 {
		header = f.findHeader(rows)
	}
	if header < 0 {
		return l
	}
	names := rows[header].fields
	l.line, l.matches, l.rows = rows[header].line, f.countExpected(names), len(rows)-header
	l.titled = header > 0
	l.padded = separator != '\t' && !slices.ContainsFunc(names[1:], func(name string) bool { return name != "" && name[0] != ' ' }) &&
		countFilled(names) > 1
	for _, row := range rows[header:] {
		switch {
		case len(row.fields) > len(names):
			l.wider++
		case len(row.fields) == len(names) && len(names) > 1:
			l.agreeing++
		}
	}
	return l
}

// findHeader returns the first row that names the most expected columns. If none names any, it
// passes over what stands above a wider table: titles, and then notes that an empty row sets off.
func (f *File) findHeader(rows []sampleRow) int {
	if header := f.findNamingRow(rows); header >= 0 {
		return header
	}
	header := slices.IndexFunc(rows, func(row sampleRow) bool { return row.filled > 1 })
	if header < 0 || header > 0 && (header == len(rows)-1 || len(rows[header+1].fields) == 1) {
		return 0 // The table has one column.
	}
	widest := 0
	for i := header; i < len(rows); i++ {
		if i > header && rows[i].afterGap && rows[i].filled > widest && !slices.ContainsFunc(rows[i].fields, isNumber) {
			return i
		}
		widest = max(widest, rows[i].filled)
	}
	return header
}

// findNamingRow returns the first row that names the most expected columns, or -1. A single name may be there by
// chance: as a value in a table that has begun above, or as the title of a table that has such a column.
func (f *File) findNamingRow(rows []sampleRow) int {
	best, most := -1, 0
	for i, row := range rows {
		count := f.countExpected(row.fields)
		switch {
		case count == 1 && i > 0 && !row.afterGap && rows[i-1].filled >= max(row.filled, 2):
		case count > most, count > 0 && count == most && len(rows[best].fields) == 1 && row.filled > 1:
			best, most = i, count
		}
	}
	return best
}

func (f *File) countExpected(names []string) (count int) {
	for _, name := range names {
		if f.folded[foldName(name)] != "" {
			count++
		}
	}
	return count
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
