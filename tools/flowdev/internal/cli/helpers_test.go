package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cli"
	"github.com/flowgo/flowgo/tools/flowdev/internal/run"
)

const (
	shop      = "testdata/shop"
	copier    = "testdata/copy"
	full      = "testdata/full"
	ledger    = "testdata/ledger"
	wordcount = "../../../../examples/wordcount"

	asFlowdev = "FLOWDEV_TEST_MAIN"
)

// The test binary is also the companion of the pipelines in testdata and, for tests of signals, flowdev itself.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv("YT_FLOW_MODE") != "":
		fmt.Println("companion", os.Getpid())
		server.Main(flow.Transform("bill", bill), flow.Transform("tick", tick), flow.Transform("flaky", flaky), plainClient)
	case os.Getenv(asFlowdev) != "":
		run.TuneProcess()
		os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	// The race detector otherwise delays the exit of every child by a second.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	// Projects that the tests build find their workspace by themselves, also where this module is tested alone.
	os.Unsetenv("GOWORK")
	notes, err := os.MkdirTemp("", "builds")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(notes)
	if err := buildOnce(notes); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// buildOnce has flowdev build each program only once. The script in that folder says how.
func buildOnce(notes string) error {
	folder, err := filepath.Abs("../../testdata/buildonce")
	os.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	os.Setenv("BUILD_ONCE_NOTES", notes)
	return err
}

func bill(job *flow.Job) error {
	type order struct {
		Customer string `yson:"customer"`
		Item     string `yson:"item"`
	}
	type invoice struct {
		Customer string `yson:"customer"`
		Orders   uint64 `yson:"orders"`
		Previous []byte `yson:"previous"`
		Owed     int64  `yson:"owed"`
		Currency string `yson:"currency"`
	}
	var dynamic struct {
		Currency string `yson:"currency"`
	}
	history := flow.NewState[struct {
		Orders uint64 `yson:"orders"`
	}](job, "history")
	last := flow.NewState[[]byte](job, "last")
	account := flow.NewState[struct {
		Owed int64 `yson:"owed"`
	}](job, "/account")
	prices := flow.NewJoined[struct {
		Price int64 `yson:"price"`
	}](job, "/prices")
	bills := flow.NewOutput[invoice](job, "bills")

	flow.NewInput[order](job, "placed").OnMessage(func(ctx *flow.Context, in order) error {
		item, ok := prices.Get(ctx)
		if !ok {
			return fmt.Errorf("%s has no price", in.Item)
		}
		h, a, previous := history.Mutate(ctx), account.Mutate(ctx), last.Mutate(ctx)
		h.Orders++
		a.Owed += item.Price
		bills.Emit(ctx, invoice{in.Customer, h.Orders, *previous, a.Owed, dynamic.Currency})
		*previous = []byte(in.Item)
		return nil
	})
	return job.DynamicParameters(&dynamic)
}

// runHere returns the arguments that run a folder with this binary as the companion.
func runHere(t testing.TB, dir string, flags ...string) []string {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	return append(append([]string{"run", dir}, flags...), "--", self)
}

type result struct {
	t              testing.TB
	status         int
	stdout, stderr string
}

func flowdev(t testing.TB, args ...string) result {
	var stdout bytes.Buffer
	r := flowdevTo(t, &stdout, args...)
	r.stdout = stdout.String()
	return r
}

func flowdevTo(t testing.TB, stdout io.Writer, args ...string) result {
	var stderr bytes.Buffer
	status := cli.Main(t.Context(), args, os.Stdin, stdout, &stderr)
	return result{t: t, status: status, stderr: stderr.String()}
}

// ends checks the exit status, and that the messages hold some texts.
func (r result) ends(status int, messages ...string) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("the exit status is %d, want %d; standard error:\n%s", r.status, status, r.stderr)
	}
	for _, message := range messages {
		if !strings.Contains(r.stderr, message) {
			r.t.Errorf("standard error lacks %q:\n%s", message, r.stderr)
		}
	}
	return r
}

func (r result) prints(lines ...string) {
	r.t.Helper()
	sameLines(r.t, r.stdout, lines...)
}

func sameLines(t testing.TB, got string, lines ...string) {
	t.Helper()
	if want := strings.Join(append(lines, ""), "\n"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempFile(t testing.TB, name string, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}

func contents(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

// edited returns a copy of a folder's config with one text replaced.
func edited(t testing.TB, dir, old, replacement string) string {
	t.Helper()
	config := contents(t, dir, "pipeline.yson")
	if !strings.Contains(config, old) {
		t.Fatalf("the config lacks %q", old)
	}
	return tempFile(t, "pipeline.yson", strings.Replace(config, old, replacement, 1))
}
