package logical_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestValidateChecksTheLayout(t *testing.T) {
	s := columns("a int64", "b "+optional("int64"))
	wantError(t, logical.Validate(s, nil), "null")
	wantError(t, logical.Validate(s, row(signed(1))), "1 cells", "2 columns")
	wantError(t, logical.Validate(s, []byte("\x00\x02\x00\x03\x02\x05\x02")), `column "b"`, "id 5")
	wantError(t, logical.Validate(s, append(row(signed(1), null), 0)), "bytes follow")
}

func TestProjection(t *testing.T) {
	from := columns("n "+optional("int64"), "gone bool", "s string", "l "+list("int8"))
	p := must(logical.NewProjection(from, columns("l "+optional(list("int8")), "s utf8", "added "+optional("bool"), "n uint8")))
	if diff := cmp.Diff([]string{"gone"}, p.Dropped()); diff != "" {
		t.Error(diff)
	}
	items := compositeCell("[1]")
	wantRow(t, must(p.Append(nil, row(signed(5), null, text("x"), items))), items, text("x"), null, unsigned(5))
	for want, cells := range map[string][]table.Value{
		`column "n": -1 is outside`:       {signed(-1), null, text("x"), items},
		`column "n": a value is required`: {null, null, text("x"), items},
		`column "s": "\xff" is not valid`: {signed(1), null, text("\xff"), items},
	} {
		_, err := p.Append(nil, row(cells...))
		wantError(t, err, want)
	}
	p = must(logical.NewProjection(columns("n "+optional("int64")), columns("n int64")))
	wantRow(t, must(p.Append(nil, row(signed(1)))), signed(1))
	for _, data := range [][]byte{nil, row(null), row(text("x")), append(row(signed(1)), 0)} {
		if _, err := p.Append(nil, data); err == nil {
			t.Errorf("%x was copied", data)
		}
	}
	_, err := logical.NewProjection(columns("t datetime", "n int64"), columns("t timestamp", "n string", "r bool"))
	wantError(t, err, "datetime cannot be copied to timestamp", "int64 cannot be copied to string", `column "r": it is required`)
}
