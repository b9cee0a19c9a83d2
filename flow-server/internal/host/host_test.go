package host_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

type journal []string

func (j *journal) add(entry string) { *j = append(*j, entry) }

func (j *journal) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(*j, ", "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	*j = nil
}

// module logs its calls, and fails to stop.
func (j *journal) module(name string, client *http.Client) driver.Module {
	return driver.Module{Name: name, Start: func(context.Context, driver.Process) (driver.Extension, error) {
		j.add("start " + name)
		return driver.Extension{
			HTTP: client, HTTPS: client,
			WrapBatch: func(ctx context.Context, batch driver.Batch, next func(context.Context) error) error {
				j.add("batch " + name + batch.Metadata("absent"))
				return next(ctx)
			},
			WrapHook: func(ctx context.Context, hook driver.Hook, next func(context.Context) error) error {
				err := next(ctx)
				j.add(name + " saw " + err.Error()[:5] + hook.Metadata("absent"))
				return err
			},
			Stop: func(context.Context) error {
				j.add("stop " + name)
				return errors.New("stuck")
			},
		}, nil
	}}
}

func start(t *testing.T, log io.Writer, modules ...driver.Module) (*host.Services, error) {
	return host.Start(t.Context(), modules, driver.Process{Logger: slog.New(slog.NewTextHandler(log, nil))}, monitor.NewMetrics(monitor.Options{}))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func TestModulesRunInOrder(t *testing.T) {
	var j journal
	s, err := start(t, io.Discard, j.module("a", nil), driver.Module{Name: "idle"}, j.module("b", nil))
	if err != nil || !s.WrapsBatches() {
		t.Fatal(err)
	}
	j.expect(t, "start a, start b")
	wantError(t, s.RunBatch(t.Context(), driver.Batch{}, func(context.Context) error { return io.EOF }), "EOF")
	j.expect(t, "batch a, batch b")
	wantError(t, s.RunHook(t.Context(), driver.Hook{Name: "load"}, func(context.Context) error { panic("oh") }), "panic: oh")
	j.expect(t, "b saw panic, a saw panic")
	wantError(t, s.Stop(t.Context()), "module a: stuck", "module b: stuck")
	j.expect(t, "stop b, stop a")
}

func TestFailedStartStopsTheOthers(t *testing.T) {
	var j journal
	broken := driver.Module{Name: "broken", Start: func(context.Context, driver.Process) (driver.Extension, error) { panic("oh") }}
	_, err := start(t, io.Discard, j.module("a", nil), broken, j.module("b", nil))
	wantError(t, err, "module broken: panic: oh")
	j.expect(t, "start a, stop a")

	_, err = start(t, io.Discard, j.module("a", &http.Client{}), j.module("b", &http.Client{}))
	wantError(t, err, "module b: module a already supplies")
	j.expect(t, "start a, start b, stop b, stop a")
}

func TestHostsDoNotShareClientSettings(t *testing.T) {
	var log bytes.Buffer
	s, _ := start(t, &log, new(journal).module("a", &http.Client{}))
	job, resource := s.ForJob("count", "1-2-3-4"), s.ForResource("db", "Pool")
	job.HTTPClient().Timeout = time.Second
	if resource.HTTPClient().Timeout != 0 || job.Faults() != nil {
		t.Error("one job's timeout reached a resource")
	}
	job.Logger().Info("x")
	resource.Logger().Info("y")
	wantError(t, errors.New(log.String()), "x computation_id=count job_id=1-2-3-4", "y resource_id=db resource_class=Pool")
}

func TestFaults(t *testing.T) {
	s, _ := start(t, io.Discard)
	h := s.ForJob("count", "1")
	h.HTTPClient()
	_, err := h.HTTPSClient().Get("http://127.0.0.1:0")
	wantError(t, err, "flowhttp.Module()")
	h.Instrument(driver.Metric{Name: "two words"}).Add(1)
	faults := h.Faults()
	wantError(t, errors.Join(faults...), "flowhttp.Module()", `metric "two words"`)
	if len(faults) != 2 || h.Faults() != nil || s.WrapsBatches() {
		t.Errorf("faults: %v", faults)
	}
}

func TestOffline(t *testing.T) {
	var j journal
	module := j.module("a", nil)
	module.SuppliesClients = true
	h := host.Offline([]driver.Module{module}).ForJob("count", "")
	_, err := h.HTTPClient().Get("http://127.0.0.1:0")
	wantError(t, err, "must not send requests")
	h.Instrument(driver.Metric{})
	if faults := h.Faults(); len(faults) != 1 {
		t.Errorf("faults: %v", faults)
	}
	j.expect(t, "")
}

func recovered(call func()) (err error) {
	defer host.Recover(&err)
	call()
	return nil
}

func descend(depth int, value any) {
	if depth == 0 {
		panic(value)
	}
	descend(depth-1, value)
}

func TestRecover(t *testing.T) {
	value := strings.Repeat("é", 1e5)
	err := recovered(func() { descend(100, value) })
	frames, isWhole := strings.CutPrefix(err.Error(), "panic: "+value+" [at host_test.descend host_test.go:")
	if !isWhole || strings.Count(frames, "descend") != 5 {
		t.Errorf("got %.500q", frames)
	}

	err = recovered(func() { new(journal).expect(nil, "x") })
	_, isPanic := errors.AsType[*flow.PanicError](err)
	if _, isRuntime := errors.AsType[runtime.Error](err); !isPanic || !isRuntime || strings.Contains(err.Error(), "runtime.") {
		t.Errorf("got %v", err)
	}
	if err := recovered(func() {}); err != nil {
		t.Error(err)
	}
}

func TestTruncate(t *testing.T) {
	const text = "aé世😀\xff\xfez"
	for limit := range 20 {
		if got := host.Truncate(text, limit); len(got) > limit || !utf8.ValidString(got) {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
	if cut, whole := host.Truncate(text, 8), host.Truncate(text, 14); cut != "aé..." || whole != "aé世😀\uFFFDz" {
		t.Errorf("got %q and %q", cut, whole)
	}
}
