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

func TestReadColumnFindsEachCellOfAnyPartOfARow(t *testing.T) {
	cells := slices.Repeat([]table.Value{signed(-1), unsigned(1 << 63), text("\x80\x03"), null, signed(1 << 40)}, 30)
	whole := row(cells...)
	for column, want := range append(cells, null) {
		var got table.Value
		got.ReadColumn(whole, column)
		if got.String() != want.String() {
			t.Errorf("column %d is %v, want %v", column, got, want)
		}
		for size := range whole {
			got.ReadColumn(whole[:size], column)
			if got.Type != table.ValueNull && got.String() != want.String() {
				t.Fatalf("column %d of the first %d bytes is %v, want %v or null", column, size, got, want)
			}
		}
	}
}
