package sqldb_test

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/sqldb"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// oldDriver has none of the optional methods. The data source name says how it connects.
type oldDriver struct{ sqldriver.Driver }

// hang ends a connection attempt to "slow".
var hang chan struct{}

func (d oldDriver) Open(dsn string) (sqldriver.Conn, error) {
	switch dsn {
	case "refusing":
		return nil, errors.New("wrong password")
	case "slow":
		<-hang
	}
	conn, err := d.Driver.Open(dsn)
	return struct{ sqldriver.Conn }{conn}, err
}

var register = sync.OnceFunc(func() {
	echo := sqldb.Fake(func(_ string, args []any) ([][]any, error) { return [][]any{args}, nil })
	defer echo.Close()
	sql.Register("old", oldDriver{echo.Driver()})
})

func class() driver.ResourceClass {
	register()
	var registry driver.Registry
	sqldb.Class("DB").Register(&registry)
	return registry.ResourceClasses[0]
}

func node(t testing.TB, text string) *yson.Node {
	n, err := yson.Parse([]byte(text))
	must(t, err)
	return n
}

func contextOf(t testing.TB, dsn, dynamic string) driver.ResourceContext {
	s, d := class().ReadStatic(node(t, "{driver = old; dsn = "+dsn+"}")), class().ReadDynamic(node(t, dynamic))
	must(t, errors.Join(s.Err, d.Err))
	return driver.ResourceContext{Static: s.Value, Dynamic: d.Value}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestLifeCycle(t *testing.T) {
	ctx, db := t.Context(), new(sqldb.DB)
	must(t, class().Load(ctx, db, contextOf(t, "shop", "{}")))
	if stats := db.Stats(); stats.MaxOpenConnections != 10 || stats.Idle != 1 {
		t.Errorf("after the ping: %+v", stats)
	}

	tx, err := db.BeginTx(ctx, nil)
	must(t, err)
	var echoed int
	must(t, tx.QueryRowContext(ctx, "echo", 7).Scan(&echoed))
	if facts := db.Health().Facts; echoed != 7 || facts["in use"] != "1" {
		t.Errorf("got %d and %v", echoed, facts)
	}
	must(t, tx.Commit())
	_, err = db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	failsWith(t, err, "no options")
	_, err = db.ExecContext(ctx, "echo", sql.Named("a", 1))
	failsWith(t, err, "no named arguments")

	must(t, class().Reconfigure(ctx, db, contextOf(t, "shop", "{max_open = 3; max_idle = 0}")))
	if stats := db.Stats(); stats.MaxOpenConnections != 3 || stats.Idle != 0 {
		t.Errorf("after the change: %+v", stats)
	}
	must(t, class().Unload(ctx, db))
	failsWith(t, db.PingContext(ctx), "closed")
}

func TestLoadFailsWithoutTheDatabase(t *testing.T) {
	register()
	for dsn, want := range map[string]string{"refusing": "wrong password", "slow": "deadline exceeded"} {
		synctest.Test(t, func(t *testing.T) {
			hang = make(chan struct{})
			defer close(hang)
			db := new(sqldb.DB)
			err := class().Load(t.Context(), db, contextOf(t, dsn, "{}"))
			failsWith(t, err, want)
			failsWith(t, db.Health().Problem, want)
			if !flow.IsTemporary(err) {
				t.Errorf("%v is not temporary", err)
			}
			must(t, class().Unload(t.Context(), db))
		})
	}
	must(t, class().Unload(t.Context(), new(sqldb.DB)))
}

func TestBadParametersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{driver = pgx; dsn = a}`:                             `the program links ["old"]`,
		`{driver = old}`:                                      "either dsn or dsn_env",
		`{driver = old; dsn = "x://a:hunter2@b"}`:             "holds a password",
		`{driver = old; dsn = "x://b/c"; password_env = P}`:   "names its user",
		`{driver = old; dsn = "a=b;c=d"; password_env = P}`:   "name that in dsn_env",
		`{driver = old; dsn = "x://a@b:c"; password_env = P}`: "valid URL",
	} {
		failsWith(t, class().ReadStatic(node(t, text)).Err, want)
	}
	for _, key := range []string{"max_open", "connect_timeout"} {
		failsWith(t, class().ReadDynamic(node(t, "{"+key+" = 0}")).Err, key)
	}
	failsWith(t, class().ReadDynamic(node(t, "{max_idle = -1}")).Err, "negative")
}

type sqlState string

func (s sqlState) Error() string    { return string(s) }
func (s sqlState) SQLState() string { return string(s) }

func TestOnlyWhatIsNoMessagesFaultIsTemporary(t *testing.T) {
	for cause, want := range map[error]bool{
		io.EOF: true,
		fmt.Errorf("reading: %w", io.ErrUnexpectedEOF):          true,
		sqldriver.ErrBadConn:                                    true,
		sqlState("57P01"):                                       true,
		sqlState("42P01"):                                       true,
		errors.New("database is locked (5) (SQLITE_BUSY)"):      true,
		errors.New("SQL logic error: no such table: plans (1)"): true,
		errors.New("UNIQUE constraint failed: plans.name"):      false,
		sqlState("23505"):                                       false,
		sqlState("22P02"):                                       false,
	} {
		db := sqldb.Fake(func(string, []any) ([][]any, error) { return nil, cause })
		_, execErr := db.ExecContext(t.Context(), "x")
		for _, err := range []error{execErr, db.QueryRowContext(t.Context(), "x").Scan()} {
			if !errors.Is(err, cause) || flow.IsTemporary(err) != want {
				t.Errorf("%v: got %v, want temporary to be %v", cause, err, want)
			}
		}
		must(t, db.Close())
	}
}

func ExampleFake() {
	db := sqldb.Fake(func(_ string, args []any) ([][]any, error) {
		if args[0] == "ann" {
			return [][]any{{"gold", 20}}, nil
		}
		return nil, nil
	})
	defer db.Close()

	for _, name := range []string{"ann", "bob"} {
		var plan string
		var percent int
		err := db.QueryRowContext(context.Background(), "select plan, percent from customers where name = $1", name).Scan(&plan, &percent)
		fmt.Printf("%q %d %v\n", plan, percent, err)
	}
	// Output:
	// "gold" 20 <nil>
	// "" 0 sql: no rows in result set
}

// BenchmarkQueryRow shows what the marking of errors adds to a query, on a driver that does no I/O.
func BenchmarkQueryRow(b *testing.B) {
	loaded := new(sqldb.DB)
	must(b, class().Load(b.Context(), loaded, contextOf(b, "shop", "{}")))
	defer func() { must(b, class().Unload(b.Context(), loaded)) }()
	plain, err := sql.Open("old", "shop")
	must(b, err)
	defer plain.Close()
	for name, db := range map[string]*sql.DB{"plain": plain, "resource": loaded.DB} {
		b.Run(name, func(b *testing.B) {
			var echoed int
			for b.Loop() {
				must(b, db.QueryRowContext(context.Background(), "echo", 7).Scan(&echoed))
			}
		})
	}
}
