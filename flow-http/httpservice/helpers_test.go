package httpservice_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
	"github.com/flowgo/flowgo/flow-http/httpservice"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a loaded service. It plays the runtime, with the real shared clients.
type rig struct {
	service.Client
	t       testing.TB
	class   driver.ResourceClass
	rc      driver.ResourceContext
	clients driver.Extension
	series  sync.Map // of *tally, by "name value"
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parameters(t testing.TB, read func(*yson.Node) driver.Parameters, text string) driver.Parameters {
	node, err := yson.Parse([]byte("{" + text + "}"))
	must(t, err)
	decoded := read(node)
	if len(decoded.Unknown) > 0 {
		t.Fatalf("unknown parameters: %v", decoded.Unknown)
	}
	return decoded
}

func tryLoad(t testing.TB, static, dynamic string, middleware ...flowhttp.Middleware) (*rig, error) {
	var registry driver.Registry
	flow.Bundle(flowhttp.Module(middleware...), httpservice.Class("Service")).Register(&registry)
	r := &rig{t: t, class: registry.ResourceClasses[0]}
	const config = "{http_client_config = {max_idle_connections = 256; max_redirect_count = 5}}"
	clients, err := registry.Modules[0].Start(t.Context(), driver.Process{Config: []byte(config), Logger: r.Logger()})
	must(t, err)
	t.Cleanup(func() { must(t, clients.Stop(context.Background())) })
	r.clients = clients

	s, d := parameters(t, r.class.ReadStatic, static), parameters(t, r.class.ReadDynamic, dynamic)
	if s.Err != nil {
		return nil, s.Err
	}
	if d.Err != nil {
		return nil, d.Err
	}
	r.Client = r.class.New().(service.Client)
	r.rc = driver.ResourceContext{Host: r, ID: "scoring", Static: s.Value, Dynamic: d.Value}
	t.Cleanup(func() { must(t, r.class.Unload(context.Background(), r.Client)) })
	return r, r.class.Load(t.Context(), r.Client, r.rc)
}

func load(t testing.TB, url, dynamic string) *rig {
	r, err := tryLoad(t, fmt.Sprintf("url = %q", url), quick+dynamic)
	must(t, err)
	return r
}

// quick keeps the back-off from slowing tests down.
const quick = `min_backoff = 1; max_backoff = 2; `

func (r *rig) reconfigure(dynamic string) {
	decoded := parameters(r.t, r.class.ReadDynamic, quick+dynamic)
	must(r.t, decoded.Err)
	r.rc.Dynamic = decoded.Value
	must(r.t, r.class.Reconfigure(r.t.Context(), r.Client, r.rc))
}

func (r *rig) get(path service.Path, options ...service.Option) error {
	_, err := service.Get[int](r.t.Context(), r, path, options...)
	return err
}

func (r *rig) Logger() *slog.Logger      { return slog.New(slog.DiscardHandler) }
func (r *rig) HTTPClient() *http.Client  { return r.clients.HTTP }
func (r *rig) HTTPSClient() *http.Client { return r.clients.HTTPS }

func (r *rig) Instrument(metric driver.Metric) driver.Instrument {
	series, _ := vector{r, metric}.Series(nil)
	return series
}

func (r *rig) Vector(metric driver.Metric) driver.Vector { return vector{r, metric} }

type vector struct {
	rig    *rig
	metric driver.Metric
}

func (v vector) Series(values []string) (driver.Instrument, bool) {
	name := strings.Join(append([]string{strings.TrimPrefix(v.metric.Name, "service.")}, values...), " ")
	series, _ := v.rig.series.LoadOrStore(name, &tally{kind: v.metric.Kind})
	return series.(*tally), true
}

// tally is a series. That of a histogram counts the values.
type tally struct {
	atomic.Int64
	kind driver.MetricKind
}

func (t *tally) Add(delta float64) { t.Int64.Add(int64(delta)) }

func (t *tally) Record(value float64) {
	if t.kind == driver.Histogram {
		t.Add(1)
	} else {
		t.Store(int64(value))
	}
}

func (r *rig) metric(name string) int64 {
	if series, ok := r.series.Load(name); ok {
		return series.(*tally).Load()
	}
	return 0
}

func (r *rig) expectMetric(name string, want int64) {
	r.t.Helper()
	if r.metric(name) != want {
		r.t.Errorf("the metric %s is %d, want %d", name, r.metric(name), want)
	}
}

// server counts its requests, and gives the handler each one's number, from 1.
type server struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t testing.TB, handle func(n int64, w http.ResponseWriter, r *http.Request)) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(s.requests.Add(1), w, r) }))
	t.Cleanup(s.Close)
	return s
}

func ok(n int64, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, n) }

func status(code int) func(int64, http.ResponseWriter, *http.Request) {
	return func(_ int64, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func (s *server) expectRequests(t testing.TB, want int64) {
	t.Helper()
	if got := s.requests.Load(); got != want {
		t.Errorf("the server got %d requests, want %d", got, want)
	}
}

func wantTemporary(t testing.TB, err error, text string) {
	t.Helper()
	if !flow.IsTemporary(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a temporary error with %q", err, text)
	}
}

func wantLasting(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || flow.IsTemporary(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a lasting error with %q", err, text)
	}
}

// together makes that many calls at once, and expects each to succeed.
func together(t testing.TB, calls int, call func(i int) error) {
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			if err := call(i); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}
