package input

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// The JSON of yt says what only YSON can with keys that start with $, and so doubles the $ of any other key.
var (
	markupKeys = []string{"$value", "$attributes", "$type", "$incomplete"}
	ytTypes    = []string{"string", "int64", "uint64", "double", "boolean"}
)

// readMarkup turns yt's markup in a tree into what it stands for, and reports whether there was any.
func readMarkup(n *yson.Node) (found bool, err error) {
	if rowjson.WasEscaped(n) {
		return false, nil
	}
	isMarked := isMarkup(n)
	for _, item := range n.Items {
		inItem, err := readMarkup(item)
		if err != nil {
			return false, err
		}
		found = found || inItem
	}
	for i, pair := range n.Pairs {
		inValue, err := readMarkup(pair.Value)
		if err != nil {
			return false, fmt.Errorf("in %.256q: %w", pair.Key, err)
		}
		if strings.HasPrefix(pair.Key, "$$") {
			n.Pairs[i].Key, found = pair.Key[1:], true
		}
		found = found || inValue
	}
	if isMarked {
		return true, unwrap(n)
	}
	return found, nil
}

// isMarkup leaves out what other programs write with the same keys: a $value alone, or another $type.
func isMarkup(n *yson.Node) bool {
	if len(n.Pairs) < 2 || slices.ContainsFunc(n.Pairs, func(p yson.Pair) bool { return !slices.Contains(markupKeys, p.Key) }) {
		return false
	}
	typ, attributes := n.Get("$type"), n.Get("$attributes")
	return n.Get("$value") != nil && (typ == nil || slices.Contains(ytTypes, typ.Text)) && (attributes == nil || attributes.Kind == yson.KindMap)
}

func unwrap(n *yson.Node) error {
	if cut := n.Get("$incomplete"); cut != nil && cut.Bool {
		return errors.New("yt has cut the string short; read the table without string_length_limit")
	}
	// The parser reuses the memory of each node, so no two may share any.
	value := n.Get("$value").Clone()
	if typ := n.Get("$type"); typ != nil {
		if err := setType(value, typ.Text); err != nil {
			return fmt.Errorf("the $value is no %s", typ.Text)
		}
	}
	if attributes := n.Get("$attributes"); attributes != nil && len(attributes.Pairs) > 0 {
		value.Attrs = attributes.Clone().Pairs
	}
	*n = *value
	return nil
}

// setType gives a scalar its $type. The option stringify has put it in quotes.
func setType(n *yson.Node, typ string) (err error) {
	text := n.Text
	if n.Kind != yson.KindString {
		text = strings.Trim(n.String(), "%u")
	}
	switch typ {
	case "int64":
		*n = yson.Node{Kind: yson.KindInt}
		n.Int, err = strconv.ParseInt(text, 10, 64)
	case "uint64":
		*n = yson.Node{Kind: yson.KindUint}
		n.Uint, err = strconv.ParseUint(text, 10, 64)
	case "double":
		*n = yson.Node{Kind: yson.KindDouble}
		n.Double, err = strconv.ParseFloat(text, 64)
	case "boolean":
		*n = yson.Node{Kind: yson.KindBool}
		n.Bool, err = strconv.ParseBool(text)
	}
	return err
}

// isControlRow reports whether an item, such as <row_index=0>#, only describes the rows that follow.
func isControlRow(item *yson.Node) bool { return item.Kind == yson.KindEntity && len(item.Attrs) > 0 }
