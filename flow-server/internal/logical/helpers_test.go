package logical_test

import "github.com/flowgo/flowgo/flow-server/internal/table/tabletest"

// The tables of cases read better with short names.
var (
	column        = tabletest.Column
	columns       = tabletest.Columns
	optional      = tabletest.Optional
	list          = tabletest.List
	decimal       = tabletest.Decimal
	row           = tabletest.Row
	null          = tabletest.Null
	signed        = tabletest.Signed
	unsigned      = tabletest.Unsigned
	text          = tabletest.Text
	binaryYSON    = tabletest.BinaryYSON
	anyCell       = tabletest.AnyCell
	compositeCell = tabletest.CompositeCell
	wantError     = tabletest.WantError
	wantRow       = tabletest.WantRow
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
