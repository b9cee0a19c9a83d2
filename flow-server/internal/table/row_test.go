package table_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestFormatRow(t *testing.T) {
	long := strings.Repeat("x", 48)
	wide := row(slices.Repeat([]table.Value{text("a"), signed(1)}, 50)...)
	for data, want := range map[string]string{
		string(row(unsigned(1), signed(-1), text("é\n"), null, anyCell("[1]"))): `[1u;-1;"é\n";#;[1;]]`,
		string(row(text(long + "y"))):                                           `["` + long + `"...]`,
		string(wide):                                                            `["a";1;"a";1;"a";1;"a";1;...]`,
		"":                                                                      "[]",
		"\x01":                                                                  `malformed row "\x01"`,
	} {
		if got := table.FormatRow([]byte(data)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
