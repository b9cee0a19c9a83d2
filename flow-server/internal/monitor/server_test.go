package monitor

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T, m *Metrics, status Status) (port int) {
	t.Helper()
	s := Listen(0, m, func() Status { return status }, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { s.Close() })
	return s.Port()
}

// get sends a request with the headers, given as names and values in turn.
func get(t *testing.T, host string, port int, path string, headers ...string) (code int, body string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s:%d%s", host, port, path), nil)
	request.Close = true
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

const v4 = "127.0.0.1"

func TestMetricsOnBothAddresses(t *testing.T) {
	m := NewMetrics(Options{})
	m.SetJobCount(2)
	port, hosts := listen(t, m, Status{}), []string{v4}
	if v6, err := net.Listen("tcp", "[::1]:0"); err == nil {
		v6.Close()
		hosts = append(hosts, "[::1]")
	}
	for _, host := range hosts {
		_, body := get(t, host, port, "/metrics?", "Accept", spackContentType, "Accept-Encoding", "zstd")
		if got := value(decodeSpack(t, []byte(body)), builtinPrefix+"job.count"); got != "2" {
			t.Errorf("spack on %s: %s jobs", host, got)
		}
		if _, body := get(t, host, port, "/metrics"); !strings.Contains(body, `yt_flow_companion_job_count{flow_process="companion"} 2`) {
			t.Errorf("text on %s: %s", host, body)
		}
	}
}

func TestEachTakenAddressIsServedOnceItIsFree(t *testing.T) {
	for _, host := range []string{v4, "[::1]"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			holder, err := net.Listen("tcp", host+":0")
			if err != nil {
				t.Skip(err)
			}
			s := Listen(holder.Addr().(*net.TCPAddr).Port, NewMetrics(Options{}), nil, slog.New(slog.DiscardHandler))
			defer s.Close()
			holder.Close()
			for range 3000 {
				if conn, err := net.Dial("tcp", holder.Addr().String()); err == nil {
					conn.Close()
					break
				}
				time.Sleep(20 * time.Millisecond)
			}
			if code, body := get(t, host, s.Port(), "/metrics"); code != http.StatusOK {
				t.Errorf("got %d %s", code, body)
			}
		})
	}
}

func TestStatusCodes(t *testing.T) {
	port := listen(t, NewMetrics(Options{Disabled: true}), Status{})
	for path, want := range map[string]int{
		"/": 200, "/metrics": 404, "/other": 404, "/debug/pprof": 200, "/debug/pprof/heap?gc=1": 200, "/ytprof/heap": 200,
		"/debug/pprof/trace?seconds=0.01": 200, "/debug/pprof/cmdline": 404, "/debug/pprof/heap?seconds=1": 400,
		"/ytprof/profile?d=6m": 400, "/ytprof/profile?d=soon": 400, "/debug/pprof/profile?seconds=-1": 400,
	} {
		if code, body := get(t, v4, port, path); code != want {
			t.Errorf("%s: %d %.80q, want %d", path, code, body, want)
		}
	}
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "pages.example": 403} {
		if code, _ := get(t, v4, port, "/status.json", "Host", host); code != want {
			t.Errorf("Host %s: %d, want %d", host, code, want)
		}
	}
}

func TestProfiles(t *testing.T) {
	port := listen(t, NewMetrics(Options{}), Status{})
	_, body := get(t, v4, port, "/ytprof/profile?d=20ms")
	profile, err := gzip.NewReader(strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := io.ReadAll(profile); err != nil || !bytes.Contains(data, []byte("nanoseconds")) {
		t.Errorf("not a CPU profile: %v", err)
	}
	pprof.Do(t.Context(), pprof.Labels("computation_id", "count"), func(context.Context) {
		if _, body := get(t, v4, port, "/debug/pprof/goroutine?debug=1"); !strings.Contains(body, `"computation_id":"count"`) {
			t.Errorf("no label in %s", body)
		}
	})
}

func TestStatusPage(t *testing.T) {
	const markup = `<script>alert("x")</script>`
	m := NewMetrics(Options{})
	m.RecordError(markup, errors.New(markup))
	port := listen(t, m, Status{
		Jobs:      []JobStatus{{ID: "2", ComputationID: markup}, {ID: "1", ComputationID: markup, Resources: []string{markup}}},
		Resources: []ResourceStatus{{ID: markup, ConfigurationGeneration: 4711, Holders: []string{markup}}},
	})
	if _, page := get(t, v4, port, "/"); strings.Contains(page, "<script") || strings.Count(page, "&lt;script") != 7 || !strings.Contains(page, "4711") {
		t.Errorf("page: %s", page)
	}
	var got report
	_, body := get(t, v4, port, "/status.json")
	if err := json.Unmarshal([]byte(body), &got); err != nil || got.Jobs[0].ID != "1" || got.Resources[0].ID != markup || got.Errors[0].Message != markup {
		t.Errorf("%v: %s", err, body)
	}
}

func TestLatestErrors(t *testing.T) {
	m := NewMetrics(Options{})
	for i := range 2 * keptErrors {
		m.RecordError("job", fmt.Errorf("fault %d", i))
		m.RecordError("job", errors.New(strings.Repeat("é", 2*maxErrorRunes)))
	}
	latest := m.latestErrors()
	if len(latest) != keptErrors || latest[0].Count != 2*keptErrors || len(latest[0].Message) != 2*maxErrorRunes || latest[1].Message != "fault 39" {
		t.Errorf("got %d errors: %.40v", len(latest), latest[:2])
	}
}
