//go:build postgres

package main

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// password has every character that a data source name treats specially.
const password = `s3 '\@/:?#%xyzzy`

// The signals that stop PostgreSQL: with a word to its clients, and as if it had crashed.
const (
	shutDown = syscall.SIGINT
	crash    = syscall.SIGQUIT
)

// postgres is a server of the test's own on loopback, with the example's tables.
type postgres struct {
	t     *testing.T
	dir   string
	port  int
	owner *syscall.Credential
	// admin is the test's own pool. It keeps no connection, so a restart leaves it none that is broken.
	admin   *sql.DB
	running *exec.Cmd
}

func newPostgres(t *testing.T) *postgres {
	// The folder is not the test's own, which another user could not enter.
	dir, err := os.MkdirTemp("", "postgres")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	pg := &postgres{t: t, dir: dir, port: freePort(t)}
	if os.Geteuid() == 0 {
		pg.owner = nobody(t) // PostgreSQL refuses to run as root.
		must(t, os.Chown(dir, int(pg.owner.Uid), int(pg.owner.Gid)))
	}
	must(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	must(t, os.Chmod(filepath.Join(dir, "password"), 0o644))
	output, err := pg.command("initdb", "-D", "data", "-U", "shop", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--locale=C").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	pg.admin, err = sql.Open("pgx", pg.keywords()+` password='s3 \'\\@/:?#%xyzzy' application_name=admin`)
	must(t, err)
	pg.admin.SetMaxIdleConns(0)
	t.Cleanup(func() {
		pg.stop(shutDown)
		must(t, pg.admin.Close())
	})
	pg.start()
	schema, err := os.ReadFile("schema.sql")
	must(t, err)
	pg.exec(string(schema))
	t.Setenv("SHOP", password) // Nothing in this name says that it is a secret.
	return pg
}

func (pg *postgres) url() string {
	return fmt.Sprintf("postgres://shop@127.0.0.1:%d/postgres", pg.port)
}

func (pg *postgres) keywords() string {
	return fmt.Sprintf("host=127.0.0.1 port=%d user=shop dbname=postgres", pg.port)
}

// command finds a program on the PATH, or else where Debian puts it.
func (pg *postgres) command(name string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(name)
	if err != nil {
		installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name) // The pattern is valid.
		if len(installed) == 0 {
			pg.t.Fatalf("install PostgreSQL, or put its %s on the PATH", name)
		}
		path = installed[len(installed)-1]
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = pg.dir, &syscall.SysProcAttr{Credential: pg.owner}
	return cmd
}

// start returns once the server answers. It does nothing if that is running.
func (pg *postgres) start() {
	if pg.running != nil {
		return
	}
	cmd := pg.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(pg.port), "-k", "", "-F")
	cmd.Stderr = pg.t.Output()
	must(pg.t, cmd.Start())
	pg.running = cmd
	eventually(pg.t, "the server answers", func() bool { return pg.admin.Ping() == nil })
}

func (pg *postgres) stop(signal syscall.Signal) {
	if pg.running == nil {
		return
	}
	must(pg.t, pg.running.Process.Signal(signal))
	must(pg.t, pg.running.Wait())
	pg.running = nil
}

func (pg *postgres) exec(statements string) {
	pg.t.Helper()
	_, err := pg.admin.Exec(statements)
	must(pg.t, err)
}

// sessions counts the pipeline's connections that meet a condition.
func (pg *postgres) sessions(condition string) (count int) {
	const query = "select count(*) from pg_stat_activity where backend_type = 'client backend' and application_name <> 'admin' and "
	must(pg.t, pg.admin.QueryRow(query+condition).Scan(&count))
	return count
}

func nobody(t *testing.T) *syscall.Credential {
	account, err := user.Lookup("nobody")
	must(t, err)
	var ids syscall.Credential
	_, err = fmt.Sscan(account.Uid+" "+account.Gid, &ids.Uid, &ids.Gid)
	must(t, err)
	return &ids
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
