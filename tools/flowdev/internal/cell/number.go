package cell

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

var (
	// A leading zero or plus sign marks a code or a phone number, which must stay text.
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d*)?([eE][+-]?\d+)?$`)
	// In these, groups of three digits are optional.
	withPoint = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][+-]?\d+)?$`)
	// By default, a spreadsheet shows a number of twelve digits or more like 1.23457E+15.
	shortened = regexp.MustCompile(`^-?\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$`)
)

// Guess returns the boolean or the number that a cell without a type spells in full, or else its text.
func Guess(text string) yson.Node {
	switch text {
	case "true", "True", "TRUE":
		return yson.Node{Kind: yson.KindBool, Bool: true}
	case "false", "False", "FALSE":
		return yson.Node{Kind: yson.KindBool}
	case "nan", "NaN", "inf", "-inf", "Infinity", "-Infinity":
		f, _ := strconv.ParseFloat(text, 64)
		return yson.Node{Kind: yson.KindDouble, Double: f}
	}
	if n, ok := parseNumber(text); ok {
		return n
	}
	return yson.Node{Kind: yson.KindString, Text: text}
}

// GuessShown is [Guess] for a cell of a spreadsheet, which may be empty, have groups of thousands
// before a fraction or, with comma, a decimal comma.
func GuessShown(text string, comma bool) yson.Node {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return yson.Node{}
	case !strings.Contains(text, ","):
	case comma && withComma.MatchString(text):
		text = withoutGroups(text, ',')
	case strings.Contains(text, ".") && withPoint.MatchString(text):
		text = withoutGroups(text, '.')
	}
	return Guess(text)
}

func parseNumber(text string) (n yson.Node, ok bool) {
	if text == "" || text[0] > '9' {
		return n, false
	}
	if isInteger(text) {
		if digits := strings.TrimPrefix(text, "-"); digits[0] == '0' && text != "0" {
			return n, false
		}
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return yson.Node{Kind: yson.KindInt, Int: i}, true
		}
		u, err := strconv.ParseUint(text, 10, 64)
		return yson.Node{Kind: yson.KindUint, Uint: u}, err == nil
	}
	if !plainNumber.MatchString(text) {
		return n, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return yson.Node{Kind: yson.KindDouble, Double: f}, err == nil && keepsDigits(text, f)
}

func isInteger(text string) bool { return isDigits(strings.TrimPrefix(text, "-")) }

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// keepsDigits reports whether a double prints as the digits of the literal that it was read from.
func keepsDigits(literal string, f float64) bool {
	const sureDigits, smallestNormal = 15, 0x1p-1022
	if len(literal) <= sureDigits && math.Abs(f) >= smallestNormal || math.IsNaN(f) || math.IsInf(f, 0) {
		return true
	}
	digits := significant(literal)
	return digits == "" || digits == significant(strconv.FormatFloat(f, 'e', -1, 64)) ||
		digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, 64))
}

// significant returns the digits of a number without the zeros at either end.
func significant(literal string) string {
	if i := strings.IndexAny(literal, "eE"); i >= 0 {
		literal = literal[:i]
	}
	return strings.Trim(strings.Replace(literal, ".", "", 1), "+-0")
}

// isRounded reports whether a value is a number of JSON that a double cannot hold.
func isRounded(n *yson.Node) bool {
	return n.Kind == yson.KindDouble && n.Text != "" && !keepsDigits(n.Text, n.Double)
}

// IsWideInteger reports whether a value is an integer of JSON that no type of number holds. It is read as a string.
func IsWideInteger(n *yson.Node) bool { return isRounded(n) && isInteger(n.Text) }

func (c *column) keepWideInteger(n *yson.Node) {
	if IsWideInteger(n) {
		c.warn("%.80s does not fit 64 bits, so it is read as a string", n.Text)
		setText(n, n.Text)
	}
}

// adaptDocument looks after the digits in a value of the type any or json.
func (c *column) adaptDocument(t *valueType, n *yson.Node) error {
	for _, item := range n.Items {
		if err := c.adaptDocument(t, item); err != nil {
			return err
		}
	}
	for _, pair := range n.Pairs {
		if err := c.adaptDocument(t, pair.Value); err != nil {
			return err
		}
	}
	switch {
	case !isRounded(n):
	case !isInteger(n.Text):
		c.warnOfRounding(n.Text, n.Double)
	case t.class == jsonClass:
		return fmt.Errorf("%.80s does not fit 64 bits; to keep its digits, write the whole document as a string", n.Text)
	default:
		c.keepWideInteger(n)
	}
	return nil
}

func (c *column) warnOfRounding(literal string, f float64) {
	c.warn("%.80s is rounded to the double %v; a column of the type decimal or string keeps every digit", literal, f)
}

func (c *column) adaptNumber(t *valueType, n *yson.Node) error {
	if n.Text == "" {
		return nil
	}
	f := n.Double
	if n.Kind == yson.KindString {
		if err := c.dropGroups(t, n); err != nil {
			return err
		}
		var err error
		if f, err = strconv.ParseFloat(n.Text, 64); err != nil || t.class == integerClass && isInteger(strings.TrimPrefix(n.Text, "+")) {
			return nil
		}
	}
	if c.Spreadsheet && t.class == integerClass {
		c.warnIfShortened(n.Text)
	}
	switch {
	case keepsDigits(n.Text, f):
	case t.class == integerClass || isInteger(n.Text):
		return fmt.Errorf("%s cannot hold every digit of %.80s; a decimal or a string can", t.name, n.Text)
	default:
		c.warnOfRounding(n.Text, f)
	}
	return nil
}

// warnIfShortened points out a long number that a spreadsheet has saved as it shows it.
func (c *column) warnIfShortened(text string) {
	if strings.Contains(text, "E+") && shortened.MatchString(text) {
		c.warn("a spreadsheet may have dropped digits of %s; give its cells a number format, and save it again", text)
	}
}

// dropGroups rewrites a number of a spreadsheet, such as 1 234,50, as a program writes it.
func (c *column) dropGroups(t *valueType, n *yson.Node) error {
	if !c.Spreadsheet || n.Kind != yson.KindString || isInteger(n.Text) {
		return nil
	}
	mark, err := c.markOf(t, n.Text)
	if mark != 0 {
		n.Text = withoutGroups(n.Text, mark)
	}
	return err
}

// markOf returns the decimal mark of a number, or 0 for other text. A column keeps to one mark.
func (c *column) markOf(t *valueType, text string) (byte, error) {
	// Most numbers are just digits around the column's mark, and matching the patterns is a quarter of a row's cost.
	if at := strings.IndexByte(text, c.mark); c.mark != 0 && at > 0 && isInteger(text[:at]) && isDigits(text[at+1:]) {
		return c.mark, nil
	}
	point, comma := withPoint.MatchString(text), withComma.MatchString(text)
	switch {
	case !point && !comma:
		return 0, nil
	case point && comma && !strings.ContainsAny(text, ".,"):
		return '.', nil
	case c.DecimalMark != "":
		c.mark = c.DecimalMark[0]
	case c.mark != 0:
	case !point:
		c.mark = ','
	case !comma, t.class != integerClass && strings.Contains(text, ".") && !c.Semicolons():
		c.mark = '.'
	default:
		return 0, fmt.Errorf(`%q may have a fraction or a group of thousands; name the decimal mark with %s or "."`,
			text, c.Advise(`decimal_mark=","`))
	}
	if c.mark == '.' && !point || c.mark == ',' && !comma {
		return 0, fmt.Errorf("%.80q does not have the column's decimal mark, %q; write all its numbers alike, or name the mark with %s",
			text, string(c.mark), c.Advise(`decimal_mark=","`))
	}
	return c.mark, nil
}

func withoutGroups(text string, mark byte) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case r >= '0' && r <= '9', strings.ContainsRune("+-eE", r):
			return r
		}
		return -1
	}, text)
}
