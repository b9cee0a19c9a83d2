package cli_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

const (
	fixedVariable   = "FLOWDEV_TEST_FIXED"
	serviceVariable = "FLOWDEV_TEST_SERVICE"
)

var plainClient = driver.Module{Name: "client", SuppliesClients: true, Start: func(context.Context, driver.Process) (driver.Extension, error) {
	return driver.Extension{HTTP: &http.Client{}}, nil
}}

// flaky is the computation of testdata/flaky. It fails until its bug is fixed and it has its token.
// If a service is named, it first posts to that.
func flaky(job *flow.Job) error {
	type word struct {
		Text string `yson:"text"`
	}
	var settings struct {
		Token string `yson:"token"`
	}
	seen, last := flow.NewState[int64](job, "seen"), flow.NewState[[]byte](job, "last")
	out := flow.NewOutput[word](job, "checked")
	later := flow.NewTimer(job, "later").OnFire(func(*flow.Context, time.Time) error { return nil })
	client := job.HTTPClient()
	flow.NewInput[word](job).OnMessage(func(ctx *flow.Context, in word) error {
		if service := os.Getenv(serviceVariable); service != "" {
			if _, err := client.Post(service, "text/plain", nil); err != nil {
				return err
			}
		}
		switch {
		case os.Getenv(fixedVariable) == "crash":
			os.Exit(3)
		case settings.Token != "sesame":
			return errors.New("the token is wrong")
		case *seen.Mutate(ctx) == 1 && os.Getenv(fixedVariable) == "":
			return errors.New("the bug")
		}
		*seen.Mutate(ctx)++
		last.Set(ctx, []byte{0xff, byte(*seen.Mutate(ctx))})
		out.Emit(ctx, in, flow.WithEventTime(time.Unix(60, 0)))
		later.Set(ctx, time.Unix(4_000_000_000, 0))
		return nil
	})
	return job.Parameters(&settings)
}

func TestReplayShowsTheErrorAndAfterAFixTheResult(t *testing.T) {
	const dir = "testdata/flaky"
	self, err := os.Executable()
	check(t, err)
	folder := t.TempDir()
	config := edited(t, dir, "CAPTURES", folder)
	flowdev(t, "run", dir, "--config", config, "--input", tempFile(t, "words.txt", "thé", "thé"), "--", self).ends(1, "the bug", "is captured", `flowdev: computation "flaky": message`)
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	if check(t, err); len(files) != 1 {
		t.Fatalf("captured %q", files)
	}

	flowdev(t, "replay", files[0], dir, "--", self).ends(1, `a batch of "flaky" failed at`, `the replay failed: computation "flaky"`, "the bug").prints()
	t.Setenv(fixedVariable, "1")
	flowdev(t, "replay", files[0], "--", self).ends(1, `"spec.parameters.token" of "flaky" masked`, "the token is wrong")
	fixed := flowdev(t, "replay", files[0], "--config", config, "--", self).ends(0, "messages: 1, timers: 1, state changes: 2")
	sameLines(t, regexp.MustCompile(`from ".*`).ReplaceAllString(fixed.stdout, "from ID"),
		`emit "checked": {"text": "thé"} at 1970-01-01T00:01:00Z from ID`,
		`timer "later": due 2096-10-02T07:06:40Z from ID`,
		`state "seen" of {"text": "thé"}: 1 -> 2`,
		`state "last" of {"text": "thé"}: "\xff\x01" -> "\xff\x02"`)

	t.Setenv(fixedVariable, "crash")
	flowdev(t, "replay", files[0], "--", self).ends(1, "the companion died", "exit status 3")
	flowdev(t, "replay", files[0], dir).ends(1, "holds no Go files")
	flowdev(t, "replay", files[0], "--config", "absent.yson", "--", self).ends(1, "absent.yson")
}

func TestReplayRefusesWhatIsNoCapture(t *testing.T) {
	flowdev(t, "replay").ends(2, "name the file")
	flowdev(t, "replay", "a", "b", "c").ends(2, "a command goes after --")
	flowdev(t, "replay", "absent.capture").ends(1, "absent.capture", "no such file")
	flowdev(t, "replay", tempFile(t, "a.capture", "flowgo capture 7", "")).ends(1, "a.capture", "format version 7")
}

func TestReplaySendsAPostOnlyWhenAsked(t *testing.T) {
	const dir = "testdata/flaky"
	var posts atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer service.Close()
	t.Setenv(serviceVariable, service.URL)
	self, err := os.Executable()
	check(t, err)
	folder := t.TempDir()
	config := edited(t, dir, "CAPTURES", folder)
	flowdev(t, "run", dir, "--config", config, "--input", tempFile(t, "words.txt", "a", "a"), "--", self).ends(1, "the bug")
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	check(t, err)
	if len(files) != 1 || posts.Swap(0) == 0 {
		t.Fatalf("captured %q, or the run sent nothing", files)
	}

	t.Setenv(fixedVariable, "1")
	flowdev(t, "replay", files[0], "--config", config, "--", self).ends(1, "sends no POST", "--allow-unsafe-http")
	flowdev(t, "replay", files[0], "--config", config, "--allow-unsafe-http", "--", self).ends(0)
	if posts.Load() != 1 {
		t.Errorf("%d posts", posts.Load())
	}
}

func TestRunHidesTheVariablesOfSecretEnv(t *testing.T) {
	dir, err := filepath.Abs("testdata/flaky")
	check(t, err)
	t.Chdir(t.TempDir()) // The config's folder of captures is relative.
	t.Setenv(serviceVariable, "partner-1234")
	self, err := os.Executable()
	check(t, err)
	config := edited(t, dir, "dynamic_spec =", "vanilla = {secret_env = ["+serviceVariable+"]}; dynamic_spec =")
	flowdev(t, "run", dir, "--config", config, "--input", tempFile(t, "words.txt", "a"), "--", self).ends(1, `Post "xxxxx"`)
}
