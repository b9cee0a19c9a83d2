package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

// conn is a driver's connection with its errors marked. Like stmt and rows, it has every optional
// method, and where the driver lacks one it does what package sql would.
type conn struct{ driver.Conn }

// Unwrap returns the driver's own connection, for the callback of sql.Conn.Raw.
func (c *conn) Unwrap() driver.Conn { return c.Conn }

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	execer, ok := c.Conn.(driver.ExecerContext)
	if !ok {
		return nil, driver.ErrSkip
	}
	result, err := execer.ExecContext(ctx, query, args)
	return result, mark(err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	queryer, ok := c.Conn.(driver.QueryerContext)
	if !ok {
		return nil, driver.ErrSkip
	}
	return markRows(queryer.QueryContext(ctx, query, args))
}

func (c *conn) PrepareContext(ctx context.Context, query string) (prepared driver.Stmt, err error) {
	if preparer, ok := c.Conn.(driver.ConnPrepareContext); ok {
		prepared, err = preparer.PrepareContext(ctx, query)
	} else {
		prepared, err = c.Prepare(query)
	}
	if err != nil {
		return nil, mark(err)
	}
	return &stmt{prepared, c}, nil
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (begun driver.Tx, err error) {
	switch beginner, ok := c.Conn.(driver.ConnBeginTx); {
	case ok:
		begun, err = beginner.BeginTx(ctx, options)
	case options != driver.TxOptions{}:
		err = errors.New("the driver takes no options for a transaction")
	default:
		begun, err = c.Begin()
	}
	if err != nil {
		return nil, mark(err)
	}
	return tx{begun}, nil
}

func (c *conn) Ping(ctx context.Context) error {
	if pinger, ok := c.Conn.(driver.Pinger); ok {
		return mark(pinger.Ping(ctx))
	}
	return nil
}

func (c *conn) ResetSession(ctx context.Context) error {
	if resetter, ok := c.Conn.(driver.SessionResetter); ok {
		return resetter.ResetSession(ctx)
	}
	return nil
}

func (c *conn) IsValid() bool {
	validator, ok := c.Conn.(driver.Validator)
	return !ok || validator.IsValid()
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := c.Conn.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

type tx struct{ driver.Tx }

func (t tx) Commit() error   { return mark(t.Tx.Commit()) }
func (t tx) Rollback() error { return mark(t.Tx.Rollback()) }

type stmt struct {
	driver.Stmt
	conn *conn
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if execer, ok := s.Stmt.(driver.StmtExecContext); ok {
		result, err := execer.ExecContext(ctx, args)
		return result, mark(err)
	}
	values, err := unnamed(args)
	if err != nil {
		return nil, err
	}
	result, err := s.Exec(values)
	return result, mark(err)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	if queryer, ok := s.Stmt.(driver.StmtQueryContext); ok {
		return markRows(queryer.QueryContext(ctx, args))
	}
	values, err := unnamed(args)
	if err != nil {
		return nil, err
	}
	return markRows(s.Query(values))
}

func (s *stmt) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return s.conn.CheckNamedValue(value)
}

func unnamed(args []driver.NamedValue) ([]driver.Value, error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return nil, fmt.Errorf("the driver takes no named arguments, such as %q", arg.Name)
		}
		values[i] = arg.Value
	}
	return values, nil
}
