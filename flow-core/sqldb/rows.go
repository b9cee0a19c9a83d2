package sqldb

import (
	"database/sql/driver"
	"io"
	"reflect"
)

// rows are a driver's rows with their errors marked: a connection can be cut half way through them.
type rows struct{ driver.Rows }

func markRows(inner driver.Rows, err error) (driver.Rows, error) {
	if err != nil {
		return nil, mark(err)
	}
	return &rows{inner}, nil
}

func (r *rows) Next(values []driver.Value) error { return markUnlessEnd(r.Rows.Next(values)) }

func (r *rows) Close() error { return mark(r.Rows.Close()) }

func (r *rows) HasNextResultSet() bool {
	sets, ok := r.Rows.(driver.RowsNextResultSet)
	return ok && sets.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	if sets, ok := r.Rows.(driver.RowsNextResultSet); ok {
		return markUnlessEnd(sets.NextResultSet())
	}
	return io.EOF
}

func (r *rows) ColumnTypeScanType(column int) reflect.Type {
	if typed, ok := r.Rows.(driver.RowsColumnTypeScanType); ok {
		return typed.ColumnTypeScanType(column)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(column int) string {
	if typed, ok := r.Rows.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return typed.ColumnTypeDatabaseTypeName(column)
	}
	return ""
}

func (r *rows) ColumnTypeLength(column int) (length int64, known bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypeLength); ok {
		return typed.ColumnTypeLength(column)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(column int) (nullable, known bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypeNullable); ok {
		return typed.ColumnTypeNullable(column)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(column int) (precision, scale int64, known bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypePrecisionScale); ok {
		return typed.ColumnTypePrecisionScale(column)
	}
	return 0, 0, false
}
