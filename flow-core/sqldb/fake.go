package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
)

// Fake returns a database for flowtest.Fake, whose every statement is answered by a function. That
// returns the rows of a query; for any other statement, their number is that of the affected rows. It may
// be called from several goroutines at once. Transactions succeed, and undo nothing.
func Fake(answer func(query string, args []any) ([][]any, error)) *DB {
	return &DB{DB: sql.OpenDB(fake(answer))}
}

// fake is its own driver, connector, connection and transaction.
type fake func(query string, args []any) ([][]any, error)

func (f fake) Driver() driver.Driver                        { return f }
func (f fake) Open(string) (driver.Conn, error)             { return f, nil }
func (f fake) Connect(context.Context) (driver.Conn, error) { return &conn{f}, nil }
func (f fake) Prepare(query string) (driver.Stmt, error)    { return fakeStmt{f, query}, nil }
func (f fake) Begin() (driver.Tx, error)                    { return f, nil }
func (fake) Commit() error                                  { return nil }
func (fake) Rollback() error                                { return nil }
func (fake) Close() error                                   { return nil }

func (f fake) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return f, nil }

// CheckNamedValue passes arguments on as they were given, since real drivers take types of their own.
func (fake) CheckNamedValue(*driver.NamedValue) error { return nil }

type fakeStmt struct {
	answer fake
	query  string
}

func (fakeStmt) NumInput() int { return -1 }
func (fakeStmt) Close() error  { return nil }

func (s fakeStmt) Exec(args []driver.Value) (driver.Result, error) {
	answered, err := s.run(args)
	return driver.RowsAffected(len(answered)), err
}

func (s fakeStmt) Query(args []driver.Value) (driver.Rows, error) {
	answered, err := s.run(args)
	result := &fakeRows{left: answered}
	if len(answered) > 0 {
		for i := range answered[0] {
			result.columns = append(result.columns, fmt.Sprint("column", i+1))
		}
	}
	return result, err
}

func (s fakeStmt) run(values []driver.Value) ([][]any, error) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return s.answer(s.query, args)
}

type fakeRows struct {
	columns []string
	left    [][]any
}

func (r *fakeRows) Columns() []string { return r.columns }
func (*fakeRows) Close() error        { return nil }

func (r *fakeRows) Next(values []driver.Value) (err error) {
	if len(r.left) == 0 {
		return io.EOF
	}
	row := r.left[0]
	r.left = r.left[1:]
	if len(row) != len(values) {
		return fmt.Errorf("a row of the fake has %d values, but its first has %d", len(row), len(values))
	}
	for i := range row {
		values[i], err = driver.DefaultParameterConverter.ConvertValue(row[i])
		if err != nil {
			return fmt.Errorf("column %d of the fake: %w", i+1, err)
		}
	}
	return nil
}
