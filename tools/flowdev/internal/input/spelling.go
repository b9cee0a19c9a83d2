package input

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// By default, yt writes each byte of a string as the character of that number, so that é becomes Ã©.
// Its output does not say so. A file keeps to one spelling, which is taken from the setting encode_utf8
// or else from the signs in all its rows. Those are looked for only once a string is in doubt.

// spelling is what the characters of a JSON file's strings stand for.
type spelling uint8

const (
	undecided spelling = iota
	asText
	asBytes
)

// signs is a set of things that were seen in JSON.
type signs uint8

const (
	// sawWide is a character above U+00FF, which is no byte.
	sawWide signs = 1 << iota
	// sawLatin is a string such as "café", which makes sense as text and is no UTF-8 as bytes.
	sawLatin
	// sawDoubtful is a string such as "cafÃ©", or one with control characters that text does not have.
	sawDoubtful
	// sawBytes is a string that makes sense only as bytes: UTF-8 with such control characters, or a packed value.
	sawBytes
	sawMarkup
)

func (s signs) spelling() spelling {
	switch {
	case s&sawWide != 0:
		return asText
	case s&sawBytes != 0, s&sawDoubtful != 0 && s&sawMarkup != 0:
		return asBytes
	}
	return undecided
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// bytesOf returns a byte for each character.
func bytesOf(text string) (string, error) {
	if isASCII(text) {
		return text, nil
	}
	return charmap.ISO8859_1.NewEncoder().String(text)
}

func signsOf(text string) signs {
	if isASCII(text) {
		return 0
	}
	var room [128]byte
	data, hasControl, looksBinary := room[:0], false, false
	for _, r := range text {
		if r > 0xff {
			return sawWide
		}
		hasControl = hasControl || r >= 0x80 && r < 0xa0
		looksBinary = looksBinary || r > 0 && r < ' ' && !strings.ContainsRune("\t\n\r\x1b", r)
		data = append(data, byte(r))
	}
	switch isUTF8 := utf8.Valid(data); {
	case isUTF8 && hasControl:
		return sawBytes
	case isUTF8 || hasControl || looksBinary:
		return sawDoubtful
	}
	return sawLatin
}

// eachString visits the keys and the strings of a tree. It passes over those that $base64 or $yson has spelled.
func eachString(n *yson.Node, visit func(*string)) {
	if rowjson.WasEscaped(n) {
		return
	}
	if n.Kind == yson.KindString {
		visit(&n.Text)
	}
	for _, item := range n.Items {
		eachString(item, visit)
	}
	for _, pairs := range [][]yson.Pair{n.Attrs, n.Pairs} {
		for i := range pairs {
			visit(&pairs[i].Key)
			eachString(pairs[i].Value, visit)
		}
	}
}

// signsOfRow also returns a string that is in doubt, if there is one.
func (f *File) signsOfRow(row *yson.Node) (all signs, doubtful string) {
	for _, pair := range row.Pairs {
		visit := func(text *string) {
			s := signsOf(*text)
			if s&^sawWide != 0 && f.packed[pair.Key] && (s != sawLatin || isPackedSize(*text)) {
				s = sawBytes
			}
			if s == sawDoubtful {
				doubtful = *text
			}
			all |= s
		}
		visit(&pair.Key)
		eachString(pair.Value, visit)
	}
	return all, doubtful
}

// isPackedSize reports whether a string has as many characters as a decimal or a uuid has bytes.
func isPackedSize(text string) bool {
	size := utf8.RuneCountInString(text)
	return size == 4 || size == 8 || size == 16 || size == 32
}

// respell turns the strings of a row into the bytes that they stand for.
func (r *jsonRows) respell(row *yson.Node) error {
	f := r.file
	if f.spelling == undecided {
		if err := r.decide(row); err != nil {
			return err
		}
	}
	if f.spelling != asBytes {
		return nil
	}
	var err error
	eachString(row, func(text *string) {
		data, failure := bytesOf(*text)
		if failure != nil {
			err = fmt.Errorf("%.40q is not spelled byte by byte, as the file was taken to be; if none of it is, give %s", *text, f.advise("encode_utf8=%false"))
		}
		*text = data
	})
	return err
}

func (r *jsonRows) decide(row *yson.Node) error {
	f := r.file
	seen, doubtful := f.signsOfRow(row)
	// No scan has seen the rows that may yet show this text to be bytes.
	unscanned := f.skimmed && seen&^r.seen&sawLatin != 0
	if seen&sawWide == 0 && (seen&(sawDoubtful|sawBytes) != 0 || unscanned) {
		seen |= r.seen | f.lookAhead()
	}
	f.spelling = seen.spelling()
	switch {
	case f.spelling == undecided && doubtful != "":
		return f.doubt(doubtful)
	case f.spelling == asBytes && r.seen&sawLatin != 0 && !r.previewing:
		return f.doubt(r.latin) // It has gone out as text.
	case f.spelling == asBytes:
		f.warn("%s spells its strings byte by byte, as yt does, and is decoded; %s says so, and %%false leaves them as they are",
			f.Name, f.advise("encode_utf8=%true"))
	case seen&sawLatin != 0 && r.seen&sawLatin == 0:
		eachString(row, func(text *string) {
			if signsOf(*text) == sawLatin {
				r.latin = strings.Clone(*text)
			}
		})
	}
	r.seen |= seen
	if f.spelling == undecided && r.seen&sawLatin != 0 && r.seen&sawMarkup != 0 {
		f.warn("%s comes from yt, but %.40q is read as text; if it is binary data, give %s", f.Name, r.latin, f.advise("encode_utf8=%true"))
	}
	return nil
}

func (f *File) doubt(text string) error {
	return fmt.Errorf("%.40q may be text, or bytes as yt spells them by default; give %s if yt wrote the file so, or else the same with %%false",
		text, f.advise("encode_utf8=%true"))
}

// lookAhead returns the signs in all of a file, or in the head of a pipe, up to any bad row.
func (f *File) lookAhead() signs {
	rows := newJSONRows(f, f.preview(), true)
	for rows.seen&sawWide == 0 {
		row, _, err := rows.parse()
		if err != nil {
			break
		}
		seen, _ := f.signsOfRow(row)
		rows.seen |= seen
	}
	return rows.seen
}
