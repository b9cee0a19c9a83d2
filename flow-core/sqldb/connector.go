package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// connector makes the connections of one pool.
type connector struct {
	driver.Connector
	opened, failed *flow.Counter
	timeout        atomic.Int64
	// failure is the error of the latest attempt, or nil.
	failure atomic.Pointer[error]
}

func newConnector(t target, owner flow.Owner) (*connector, error) {
	dsn, err := t.dataSourceName()
	if err != nil {
		return nil, err
	}
	inner, err := openConnector(t.Driver, dsn)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	counter := func(result string) *flow.Counter {
		return flow.NewCounter(owner, "sql.connects", flow.Label{Name: "result", Value: result})
	}
	return &connector{Connector: inner, opened: counter("ok"), failed: counter("failed")}, nil
}

// openConnector makes a pool for a moment, since package sql has no other way to find a driver by its name.
func openConnector(name, dsn string) (driver.Connector, error) {
	unused, err := sql.Open(name, dsn)
	if err != nil {
		return nil, err
	}
	found := unused.Driver()
	if err := unused.Close(); err != nil {
		return nil, err
	}
	if opener, ok := found.(driver.DriverContext); ok {
		return opener.OpenConnector(dsn)
	}
	return plainConnector{found, dsn}, nil
}

// Connect marks every error as temporary. Whether the server is away or refuses the password, no message is to blame.
func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.timeout.Load()))
	defer cancel()
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		c.failed.Add(1)
		c.failure.Store(&err)
		return nil, flow.Temporary(err)
	}
	c.opened.Add(1)
	c.failure.Store(nil)
	return &conn{opened}, nil
}

func (c *connector) problem() error {
	if failure := c.failure.Load(); failure != nil {
		return fmt.Errorf("the last attempt to connect failed: %w", *failure)
	}
	return nil
}

func (c *connector) Close() error {
	if closer, ok := c.Connector.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// plainConnector is for a driver that takes no context when it connects.
type plainConnector struct {
	driver driver.Driver
	dsn    string
}

func (c plainConnector) Driver() driver.Driver { return c.driver }

// Connect leaves the attempt behind when ctx ends, and closes its connection if one still comes.
func (c plainConnector) Connect(ctx context.Context) (driver.Conn, error) {
	type attempt struct {
		conn driver.Conn
		err  error
	}
	outcome := make(chan attempt)
	go func() {
		opened, err := c.driver.Open(c.dsn)
		select {
		case outcome <- attempt{opened, err}:
		case <-ctx.Done():
			if err == nil {
				_ = opened.Close() // Nobody is left to tell.
			}
		}
	}()
	select {
	case got := <-outcome:
		return got.conn, got.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
