package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/examples/enrich/demo"
	"github.com/flowgo/flowgo/examples/enrich/enrich"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/worker"
)

const secret = "hunter2"

// runProcess has a real companion process price one order of an unknown customer, and returns the
// URL of its monitoring port.
func runProcess(t *testing.T, env ...string) (monitoring string) {
	service := httptest.NewServer(demo.Directory(0))
	t.Cleanup(service.Close)
	config, err := spec.Load("pipeline.yson")
	must(t, err)
	config.Root.Get("spec", "resources", "directory", "parameters", "url").Text = service.URL + "?key=" + secret

	report := server.Check(config, spec.CheckOptions{Local: true}, companion)
	w, err := worker.New(report.Config, worker.Options{Sources: report.Sources, Companion: &worker.Process{
		Command: []string{os.Args[0], secret},
		Env:     append(env, "YT_TOKEN="+secret, "GORACE=atexit_sleep_ms=0"),
		Stderr:  t.Output(),
		OnStart: func(_, _, port int) { monitoring = fmt.Sprint("http://127.0.0.1:", port) },
	}})
	must(t, err)
	t.Cleanup(func() { must(t, w.Close(context.Background())) })
	must(t, w.Start(t.Context()))
	row, err := w.Sources()[0].Schema.Encode(enrich.Order{ID: 1, CustomerID: demo.Customers + 1})
	must(t, err)
	must(t, w.Push("orders", 0, worker.Row{Data: row}))
	must(t, w.Settle(t.Context()))
	return monitoring
}

func TestMonitoringPort(t *testing.T) {
	monitoring := runProcess(t)
	for path, wanted := range map[string][]string{
		"/metrics": {
			`yt_flow_worker_computation_unknown_customers{computation_id="enrich",flow_process="companion",` +
				`pipeline_cluster="my-cluster",pipeline_path="//home/demo/enrich/pipeline"} 1`,
			`yt_flow_worker_resource_service_request_seconds_count{`,
			`yt_flow_worker_resource_service_requests{flow_process="companion",outcome="404",`,
			`resource_id="discounts",status="ok"} 1`,
		},
		"/":                              {"enrich", "Directory", "Discounts"},
		"/status.json":                   {`"computation_id": "enrich"`, `"dependencies"`, `"holders"`},
		"/debug/pprof/cmdline":           nil,
		"/debug/pprof/goroutine?debug=2": {"goroutine"},
	} {
		response, err := http.Get(monitoring + path)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		must(t, err)
		for _, want := range wanted {
			if !strings.Contains(string(body), want) {
				t.Errorf("%s lacks %s", path, want)
			}
		}
		if strings.Contains(string(body), secret) {
			t.Errorf("%s shows a secret", path)
		}
	}
}

func TestRequestsNestUnderBatchesAndHooks(t *testing.T) {
	exported := make(chan *tracepb.Span, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || bytes.Contains(body, []byte(secret)) {
			t.Errorf("unreadable, or with a secret: %v", err)
		}
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					exported <- span
				}
			}
		}
	}))
	t.Cleanup(receiver.Close)
	runProcess(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+receiver.URL)

	ids, children := map[string]string{}, map[string]string{}
	requestsIn := func(name string) bool { return ids[name] != "" && strings.Contains(children[ids[name]], "GET") }
	for !requestsIn("load discounts") || !requestsIn("process enrich") {
		select {
		case span := <-exported:
			ids[span.GetName()] = string(span.GetSpanId())
			children[string(span.GetParentSpanId())] = span.GetName()
		case <-time.After(30 * time.Second):
			t.Fatalf("ids: %q; children by id: %q", ids, children)
		}
	}
}
