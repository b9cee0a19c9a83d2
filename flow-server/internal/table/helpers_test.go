package table_test

import "github.com/flowgo/flowgo/flow-server/internal/table/tabletest"

// The tables of cases read better with short names.
var (
	schemaOf  = tabletest.SchemaOf
	decimal   = tabletest.Decimal
	composite = tabletest.Composite
	row       = tabletest.Row
	null      = tabletest.Null
	signed    = tabletest.Signed
	unsigned  = tabletest.Unsigned
	text      = tabletest.Text
	anyCell   = tabletest.AnyCell
	wantError = tabletest.WantError
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
