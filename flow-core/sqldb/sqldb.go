// Package sqldb is for users: it is a pool of database/sql connections as a resource.
//
// Register [Class], link a driver in main, and ask for the pool with flow.Use[*sqldb.DB]. A test
// replaces it with [Fake]. While the database is away, errors satisfy [flow.IsTemporary], so a handler
// that returns them has its batch retried.
//
// # Parameters
//
// The static ones say where the database is:
//
//	driver        the name that the driver is registered under, such as "pgx"
//	dsn           the data source name, without a password
//	dsn_env       in place of dsn, the environment variable that holds all of it
//	password_env  the environment variable with the password
//
// The dynamic ones are the limits of the pool:
//
//	max_open         the most connections; 10 by default
//	max_idle         the most that are kept while unused; by default all
//	max_lifetime     how long one is used; 30m by default, and 0 is for ever
//	max_idle_time    how long one is kept while unused; 5m by default, and 0 is for ever
//	connect_timeout  for a new connection, and for the ping on load; 5s by default
//
// # How the parts fit
//
// The pool is a plain [sql.DB]. It reaches the user's driver through connector.go, conn.go and rows.go,
// which pass every call on, and mark the errors that are not a message's fault (errors.go).
package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/internal/sampler"
)

// Class declares a resource class that gives a [*DB]. One class serves any number of databases.
func Class(name string) flow.Component {
	return flow.ResourceClass(name, func() *DB { return new(DB) })
}

// DB is a pool of connections that all jobs share. Give its methods the handler's context, and leave
// its limits and its closing to Flow. For flowtest.Fake, any pool will do: &sqldb.DB{DB: pool}.
type DB struct {
	*sql.DB

	connector *connector
	metrics   *poolMetrics
	sampler   *sampler.Sampler
}

// Load is for Flow to call. It opens the pool, and pings the database.
func (db *DB) Load(ctx context.Context, rc *flow.ResourceContext[target, limits]) (err error) {
	db.connector, err = newConnector(rc.Static, rc)
	if err != nil {
		return err
	}
	db.DB = sql.OpenDB(db.connector)
	db.apply(rc.Dynamic)

	ctx, cancel := context.WithTimeout(ctx, rc.Dynamic.ConnectTimeout)
	defer cancel()
	if err := db.PingContext(ctx); err != nil {
		return fmt.Errorf("pinging the database: %w", err)
	}
	db.metrics = newPoolMetrics(rc)
	db.sampler = sampler.Start(func() { db.metrics.record(db.Stats()) })
	return nil
}

// Reconfigure is for Flow to call. It changes the limits, and keeps the connections that fit them.
func (db *DB) Reconfigure(_ context.Context, rc *flow.ResourceContext[target, limits]) error {
	db.apply(rc.Dynamic)
	return nil
}

func (db *DB) apply(l limits) {
	db.connector.timeout.Store(int64(l.ConnectTimeout))
	db.SetMaxOpenConns(l.MaxOpen)
	db.SetMaxIdleConns(min(l.MaxIdle, l.MaxOpen))
	db.SetConnMaxLifetime(l.MaxLifetime)
	db.SetConnMaxIdleTime(l.MaxIdleTime)
}

// Unload is for Flow to call. It closes the pool.
func (db *DB) Unload(context.Context) error {
	if db.DB == nil {
		return nil
	}
	db.sampler.Stop()
	if db.metrics != nil {
		db.metrics.end(db.Stats())
	}
	return db.Close()
}

// Health is for the status page.
func (db *DB) Health() driver.Health {
	stats := db.Stats()
	health := driver.Health{Facts: map[string]string{"in use": strconv.Itoa(stats.InUse), "idle": strconv.Itoa(stats.Idle)}}
	if db.connector != nil {
		health.Problem = db.connector.problem()
	}
	return health
}
