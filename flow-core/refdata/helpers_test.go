package refdata_test

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// hosted is an instance of a class, with the test as its runtime.
type hosted[T any] struct {
	refdata.Data[T]
	t       testing.TB
	class   driver.ResourceClass
	rc      driver.ResourceContext
	metrics sync.Map
}

func classOf(component flow.Component) driver.ResourceClass {
	var registry driver.Registry
	component.Register(&registry)
	return registry.ResourceClasses[0]
}

func node(t testing.TB, text string) *yson.Node {
	t.Helper()
	n, err := yson.Parse([]byte(text))
	must(t, err)
	return n
}

// load binds the dependency to the alias "source". The instance unloads when the test ends.
func load[T any](t testing.TB, component flow.Component, static, dynamic string, dependency any) (*hosted[T], error) {
	t.Helper()
	h := &hosted[T]{t: t, class: classOf(component)}
	h.Data = h.class.New().(refdata.Data[T])
	s, d := h.class.ReadStatic(node(t, static)), h.class.ReadDynamic(node(t, dynamic))
	must(t, s.Err)
	must(t, d.Err)
	h.rc = driver.ResourceContext{Host: h, ID: "rules", Static: s.Value, Dynamic: d.Value, Dependencies: map[string]any{"source": dependency}}
	t.Cleanup(func() { must(t, h.class.Unload(context.Background(), h.Data)) })
	return h, h.class.Load(t.Context(), h.Data, h.rc)
}

func (h *hosted[T]) reconfigure(dynamic string) {
	h.t.Helper()
	read := h.class.ReadDynamic(node(h.t, dynamic))
	must(h.t, read.Err)
	h.rc.Dynamic = read.Value
	must(h.t, h.class.Reconfigure(h.t.Context(), h.Data, h.rc))
}

// refresh returns once one more refresh has ended, however slow the machine is.
func (h *hosted[T]) refresh() {
	h.t.Helper()
	ended := func() float64 {
		return h.metric("refdata.refreshes changed") + h.metric("refdata.refreshes unchanged") + h.metric("refdata.refreshes failed")
	}
	before := ended()
	h.reconfigure("{}")
	for ended() == before {
		time.Sleep(time.Millisecond)
	}
}

func (h *hosted[T]) get() T {
	h.t.Helper()
	data, err := h.Get(context.Background())
	must(h.t, err)
	return data
}

func (h *hosted[T]) health() driver.Health { return h.Data.(driver.HealthReporter).Health() }

func (h *hosted[T]) Logger() *slog.Logger      { return slog.New(slog.DiscardHandler) }
func (h *hosted[T]) HTTPClient() *http.Client  { return http.DefaultClient }
func (h *hosted[T]) HTTPSClient() *http.Client { return http.DefaultClient }

func (h *hosted[T]) Instrument(metric driver.Metric) driver.Instrument {
	for _, label := range metric.Labels {
		metric.Name += " " + label.Value
	}
	found, _ := h.metrics.LoadOrStore(metric.Name, &series{})
	return found.(*series)
}

// metric takes a name, followed by the values of its labels.
func (h *hosted[T]) metric(name string) float64 {
	s := h.Instrument(driver.Metric{Name: name}).(*series)
	s.Lock()
	defer s.Unlock()
	return s.value
}

type series struct {
	sync.Mutex
	value float64
}

func (s *series) Add(delta float64) {
	s.Lock()
	defer s.Unlock()
	s.value += delta
}

func (s *series) Record(value float64) {
	s.Lock()
	defer s.Unlock()
	s.value = value
}

func newBatch() context.Context {
	return context.WithValue(context.Background(), driver.SlotsKey{}, new(sync.Map))
}

// save writes a file that has long been left alone, and always with the same time.
func save(t testing.TB, file, text string) {
	t.Helper()
	must(t, os.WriteFile(file, []byte(text), 0o600))
	must(t, os.Chtimes(file, time.Time{}, time.Unix(1, 0)))
}

func newFile(t testing.TB, text string) string {
	file := filepath.Join(t.TempDir(), "rules")
	save(t, file, text)
	return file
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
