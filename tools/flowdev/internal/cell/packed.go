package cell

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
)

// unpacker turns the stored bytes of a decimal, a uuid or a time with a zone into its text. Such a
// cell is a string, so it writes a row in a schema of one string and reads it in a schema of the type.
type unpacker struct {
	asString, asType *table.Schema
	row              []byte
	values           []yson.Node
}

func newUnpacker(typ *yson.Node) *unpacker {
	return &unpacker{asString: schemaOf("string"), asType: schemaOf(typ.String())}
}

func schemaOf(typ string) *table.Schema {
	schema, err := table.ParseSchema([]byte("[{name=value;type_v3=" + typ + "}]"))
	if err != nil {
		panic(err) // The type has come from a schema.
	}
	return schema
}

func (u *unpacker) isText(n *yson.Node) bool {
	var err error
	u.row, err = u.asType.FromValues(u.row[:0], []*yson.Node{n})
	return err == nil
}

func (u *unpacker) textOf(stored *yson.Node) (text string, err error) {
	if u.row, err = u.asString.FromValues(u.row[:0], []*yson.Node{stored}); err != nil {
		return "", err
	}
	if u.values, err = u.asType.ToValues(u.values[:0], u.row, false); err != nil {
		return "", err
	}
	return u.values[0].Text, nil
}

// unpack reads a value in yt's default form, its stored bytes. A mistake such as "NULL" has the size
// of a decimal too, so bytes that are all printable count only in a file that is known to hold bytes.
func (c *column) unpack(t *valueType, n *yson.Node) error {
	if n.Kind != yson.KindString || c.Spreadsheet {
		return nil
	}
	printable := !strings.ContainsFunc(n.Text, func(r rune) bool { return r < ' ' || r > '~' })
	if printable && (!c.Bytes() || t.unpacker.isText(n)) {
		return nil
	}
	if text, err := t.unpacker.textOf(n); err == nil {
		n.Text = text
	}
	return nil
}

func (c *column) adaptUUID(t *valueType, n *yson.Node) error {
	if n.Kind != yson.KindString {
		return nil
	}
	const yqlLayout = "00112233-4455-6677-8899-aabbccddeeff"
	if c.UUIDMode == "text_yql" && len(n.Text) == len(yqlLayout) {
		n.Text = swapGroups(n.Text)
		return nil
	}
	if stored, ok := parseGUID(n.Text); ok {
		text, err := t.unpacker.textOf(&yson.Node{Kind: yson.KindString, Text: stored})
		n.Text = text
		return err
	}
	return c.unpack(t, n)
}

// swapGroups reverses the bytes of each of the first three groups of a uuid, as YQL does.
func swapGroups(s string) string {
	return fmt.Sprint(s[6:8], s[4:6], s[2:4], s[0:2], s[8:9], s[11:13], s[9:11], s[13:14], s[16:18], s[14:16], s[18:])
}

// parseGUID returns the bytes of a uuid that is written as four big-endian numbers, such as 1-2-3-4.
func parseGUID(text string) (stored string, ok bool) {
	if strings.Count(text, "-") != 3 {
		return "", false
	}
	var data []byte
	for group := range strings.SplitSeq(text, "-") {
		number, err := strconv.ParseUint(group, 16, 32)
		if err != nil {
			return "", false
		}
		data = binary.BigEndian.AppendUint32(data, uint32(number))
	}
	return string(data), true
}
