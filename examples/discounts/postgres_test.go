//go:build postgres

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/discounts/discounts"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/sqldb"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
	"github.com/flowgo/flowgo/flow-test/worker"
)

// The test binary doubles as the companion when a worker spawns it.
func TestMain(m *testing.M) {
	if os.Getenv("YT_FLOW_MODE") != "" {
		main()
	}
	m.Run()
}

func at(dsn string) flowtest.Option {
	return flowtest.Parameters("db", fmt.Sprintf("{dsn = %q; password_env = SHOP}", dsn))
}

// ordersOf returns orders of both customers, and their bills.
func ordersOf(count int) (orders, bills []discounts.Order) {
	for id := range int64(count) {
		orders = append(orders, discounts.Order{ID: id, Customer: "ann", Cents: 1000}, discounts.Order{ID: id, Customer: "bob", Cents: 1000})
		bills = append(bills, discounts.Order{ID: id, Customer: "ann", Cents: 800}, discounts.Order{ID: id, Customer: "bob", Cents: 1000})
	}
	return orders, bills
}

func TestARestartInTheMiddleOfARunLosesNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{shutDown, crash} {
		t.Run(signal.String(), func(t *testing.T) {
			pg := newPostgres(t)
			var stopping sync.WaitGroup
			retries := 0
			p := flowtest.New(t, "pipeline.yson", discounts.Pipeline, at(pg.url()), flowtest.OnRetry(func(_ time.Duration, cause error) {
				t.Log("retrying after:", cause)
				stopping.Wait()
				retries++
				if retries == 5 {
					pg.start()
				}
			}))
			orders, bills := ordersOf(200)
			flowtest.Push(p, "orders", orders[:200]...)

			// Queries now take long, so the server stops while one is running. Only the first that starts does.
			pg.exec(`alter table customers rename to stored;
				create view customers as select * from stored where (select pg_sleep(
					case when pg_postmaster_start_time() < '` + time.Now().Format(time.RFC3339Nano) + `' then 60 else 0 end)) is not null`)
			stopping.Go(func() {
				eventually(t, "a query runs", func() bool { return pg.sessions("wait_event = 'PgSleep'") > 0 })
				pg.stop(signal)
			})
			flowtest.Push(p, "orders", append(orders[200:], discounts.Order{Customer: "eve"})...)

			flowtest.Expect(p, "bills", bills...)
			dead := flowtest.Take[flow.DeadLetter](p, "dead_letters")
			if retries < 5 || len(dead) != 1 || !strings.Contains(dead[0].Error, `"eve": sql: no rows`) {
				t.Errorf("got %d retries and the dead letters %+v", retries, dead)
			}
		})
	}
}

func TestARestartInTheMiddleOfRowsOrATransactionIsTemporary(t *testing.T) {
	pg := newPostgres(t)
	code := flow.Transform("c", func(job *flow.Job) error {
		db := flow.Use[*sqldb.DB](job, "db")
		flow.NewInput[discounts.Order](job, "orders").OnMessage(func(ctx *flow.Context, _ discounts.Order) error {
			tx, err := db.Get(ctx).BeginTx(ctx, nil)
			must(t, err)
			statement, err := db.Get(ctx).PrepareContext(ctx, "select generate_series(1, $1::int), $2::text[]")
			must(t, err)
			defer statement.Close()
			rows, err := statement.QueryContext(ctx, 1_000_000_000, []string{"only the driver knows this type"})
			must(t, err)
			defer rows.Close()
			columns, err := rows.ColumnTypes()
			must(t, err)
			if name := columns[0].DatabaseTypeName(); name != "INT4" || !rows.Next() {
				t.Errorf("got a column of %q, and %v", name, rows.Err())
			}

			pg.stop(crash)
			for rows.Next() {
			}
			_, execErr := tx.ExecContext(ctx, "select 1")
			for what, err := range map[string]error{"rows": rows.Err(), "exec": execErr, "commit": tx.Commit(), "ping": db.Get(ctx).PingContext(ctx)} {
				if !flow.IsTemporary(err) {
					t.Errorf("%s: %v is not temporary", what, err)
				}
			}
			return nil
		})
		return nil
	})
	p := flowtest.Alone(t, flow.Bundle(code, sqldb.Class("DB")), at(pg.url()), flowtest.Parameters("db", "{driver = pgx}"))
	flowtest.Push(p, "orders", discounts.Order{})
}

func TestLimitsChangeLiveAndUnloadCloses(t *testing.T) {
	pg := newPostgres(t)
	t.Run("pipeline", func(t *testing.T) {
		p := flowtest.New(t, "pipeline.yson", discounts.Pipeline, at(pg.keywords()), flowtest.DynamicParameters("db", "{max_open = 1}"))
		orders, bills := ordersOf(50)
		flowtest.Push(p, "orders", orders...)
		flowtest.Expect(p, "bills", bills...)
		if open := pg.sessions("true"); open != 1 {
			t.Errorf("%d connections are open, want 1", open)
		}

		p.Reconfigure("db", "{max_idle = 0}")
		eventually(t, "the idle connection closes", func() bool { return pg.sessions("true") == 0 })
		p.Reconfigure("db", "{max_idle = 1}")

		pg.exec("update plans set percent_off = 50")
		p.Reconfigure("plans", "{version = 2}")
		flowtest.Push(p, "orders", discounts.Order{Customer: "ann", Cents: 10})
		flowtest.Expect(p, "bills", discounts.Order{Customer: "ann", Cents: 5})
	})
	eventually(t, "the pool closes", func() bool { return pg.sessions("true") == 0 })
}

func TestDataPastItsAgeHoldsTheBatchBack(t *testing.T) {
	pg := newPostgres(t)
	var mend sync.Once
	p := flowtest.New(t, "pipeline.yson", discounts.Pipeline, at(pg.url()), flowtest.OnRetry(func(_ time.Duration, cause error) {
		mend.Do(func() {
			if text := cause.Error(); !strings.Contains(text, "too old") {
				t.Errorf("retrying after %s", text)
			}
			pg.exec("alter table hidden rename to plans")
		})
		time.Sleep(100 * time.Millisecond)
	}))
	pg.exec("alter table plans rename to hidden")
	p.Reconfigure("plans", `{period = "50ms"; max_age = "500ms"}`)
	time.Sleep(500 * time.Millisecond)

	orders, bills := ordersOf(1)
	flowtest.Push(p, "orders", orders...)
	flowtest.Expect(p, "bills", bills...)
	flowtest.Expect[flow.DeadLetter](p, "dead_letters")
	mend.Do(func() { t.Error("the batch was not retried") })
}

func TestAWrongPasswordFailsTheLoad(t *testing.T) {
	pg := newPostgres(t)
	t.Setenv("SHOP", "wrong-xyzzy")
	flowtest.New(t, "pipeline.yson", discounts.Pipeline, at(pg.url())).ExpectFailure("password authentication failed")
}

func TestThePasswordReachesNothingThatPeopleRead(t *testing.T) {
	pg, dir := newPostgres(t), t.TempDir()
	config, err := spec.Load("pipeline.yson")
	must(t, err)
	parameters := config.Root.Get("spec", "resources", "db", "parameters")
	parameters.Get("dsn").Text, parameters.Get("password_env").Text = pg.url(), "SHOP"
	config.Root.Get("dynamic_spec", "resources", "plans", "parameters", "period").Text = "50ms"
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()

	var monitoring string
	report := server.Check(config, spec.CheckOptions{Local: true}, discounts.Pipeline)
	w, err := worker.New(report.Config, worker.Options{Sources: report.Sources, Companion: &worker.Process{
		Command: []string{os.Args[0]},
		Env:     []string{"FLOWGO_CAPTURE_DIR=" + dir},
		Stderr:  log,
		OnStart: func(_, _, port int) { monitoring = fmt.Sprint("http://127.0.0.1:", port) },
	}})
	must(t, err)
	defer func() { must(t, w.Close(context.Background())) }()
	must(t, w.Start(t.Context()))
	get := func(path string) string {
		response, err := http.Get(monitoring + path)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		return string(body)
	}

	// From now on the server itself quotes the password in every error.
	pg.exec(`create function leak() returns text language plpgsql as $$ begin
			raise exception 'leaked %', $p$` + password + `$p$ using errcode = '57P03'; end $$;
		drop table customers, plans;
		create view customers as select leak() as name, '' as plan;
		create view plans as select leak() as name, 0 as percent_off`)
	row, err := w.Sources()[0].Schema.Encode(discounts.Order{Customer: "ann"})
	must(t, err)
	must(t, w.Push("orders", 0, worker.Row{Data: row}))
	texts := map[string]string{"the error": fmt.Sprint(w.Settle(t.Context()))}
	eventually(t, "a refresh fails", func() bool { return strings.Contains(get("/"), "the last refresh failed") })
	texts["the page"], texts["its JSON"] = get("/"), get("/status.json")
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(files) < 2 {
		t.Fatalf("want the log and a capture, got %q and %v", files, err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		texts[file] = string(data)
	}
	for name, text := range texts {
		if !strings.Contains(text, "leaked xxxxx") || strings.Contains(text, "xyzzy") {
			t.Errorf("%s should have the error without the password:\n%s", name, text)
		}
	}

	shown := get("/metrics") + get("/")
	for _, want := range []string{"resource_sql_connections{", "resource_sql_waits", "resource_refdata_age_seconds{", "age: ", "in use: "} {
		if !strings.Contains(shown, want) {
			t.Errorf("the metrics and the status page lack %q", want)
		}
	}
}
