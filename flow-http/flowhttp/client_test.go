package flowhttp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func tryStart(t testing.TB, config string, middleware ...flowhttp.Middleware) (clients driver.Extension, log string, err error) {
	clients, out, err := startLogged(t, config, middleware...)
	return clients, out.String(), err
}

// startLogged returns the log that the clients go on writing to.
func startLogged(t testing.TB, config string, middleware ...flowhttp.Middleware) (clients driver.Extension, log *bytes.Buffer, err error) {
	var registry driver.Registry
	flowhttp.Module(middleware...).Register(&registry)
	var out bytes.Buffer
	clients, err = registry.Modules[0].Start(t.Context(), driver.Process{Config: []byte(config), Logger: slog.New(slog.NewTextHandler(&out, nil))})
	if err == nil {
		t.Cleanup(func() { _ = clients.Stop(context.Background()) })
	}
	return clients, &out, err
}

func start(t testing.TB, config string, middleware ...flowhttp.Middleware) driver.Extension {
	t.Helper()
	clients, _, err := tryStart(t, config, middleware...)
	if err != nil {
		t.Fatal(err)
	}
	return clients
}

type site struct {
	*httptest.Server
	opened atomic.Int32
	closed chan struct{}
}

func newSite(t testing.TB) *site {
	s := &site{closed: make(chan struct{}, 100)}
	over := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello")
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
			fmt.Fprint(w, " ", r.TLS.PeerCertificates[0].Subject.CommonName)
		}
	})
	mux.HandleFunc("/hops/{n}", func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(r.PathValue("n")); n > 0 {
			w.Header().Set("Location", fmt.Sprint("/hops/", n-1))
			w.WriteHeader(http.StatusFound)
		}
	})
	mux.HandleFunc("/to", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("url"), http.StatusFound)
	})
	mux.HandleFunc("/silent", func(http.ResponseWriter, *http.Request) { <-over })
	mux.HandleFunc("/stall", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "begun")
		w.(http.Flusher).Flush()
		<-over
	})
	s.Server = httptest.NewUnstartedServer(mux)
	s.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.opened.Add(1)
		case http.StateClosed:
			s.closed <- struct{}{}
		}
	}
	t.Cleanup(func() {
		close(over)
		s.Close()
	})
	return s
}

func plainSite(t testing.TB) *site {
	s := newSite(t)
	s.Start()
	return s
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body), err
}

func wantBody(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	if got, err := get(client, url); got != want || err != nil {
		t.Errorf("GET %s = %q, %v; want %q", url, got, err, want)
	}
}

func wantFailure(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	if got, err := get(client, url); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("GET %s = %q, %v; want an error with %q", url, got, err, want)
	}
}

func TestRedirectsStopAtTheLimit(t *testing.T) {
	s := plainSite(t)
	wantBody(t, start(t, "").HTTP, s.URL+"/hops/1", "302 ")
	client := start(t, "{http_client_config={max_redirect_count=2}}").HTTP
	wantBody(t, client, s.URL+"/hops/2", "200 ")
	wantBody(t, client, s.URL+"/hops/3", "302 ")
}

func TestSchemes(t *testing.T) {
	plain, secure := plainSite(t), newSite(t)
	secure.StartTLS()
	const trusting = "credentials={insecure_skip_verify=%true};max_redirect_count=1;"
	clients := start(t, "{https_client_config={"+trusting+"}}")
	wantFailure(t, clients.HTTP, secure.URL, "use HTTPSClient")
	wantFailure(t, clients.HTTPS, plain.URL, "allow_http")
	wantFailure(t, clients.HTTPS, secure.URL+"/to?url="+plain.URL, "allow_http")
	if n := plain.opened.Load(); n != 0 {
		t.Errorf("%d connections in the clear", n)
	}
	wantBody(t, start(t, "{https_client_config={allow_http=%true;"+trusting+"}}").HTTPS, secure.URL+"/to?url="+plain.URL, "200 hello")
}

func TestPool(t *testing.T) {
	for config, want := range map[string]int32{"": 3, "max_idle_connections=1": 1, "max_idle_connections=1;dialer={enable_no_delay=%false}": 1} {
		s, client := plainSite(t), start(t, "{http_client_config={"+config+"}}").HTTP
		for range 3 {
			wantBody(t, client, s.URL, "200 hello")
		}
		if got := s.opened.Load(); got != want {
			t.Errorf("{%s}: %d connections, want %d", config, got, want)
		}
	}
}

func TestPoolOfADerivedSpec(t *testing.T) {
	t.Setenv("FLOWGO_MAX_IDLE_CONNECTIONS", "4")
	s, client := plainSite(t), start(t, "{http_client_config={max_idle_connections=0}}").HTTP
	for range 3 {
		wantBody(t, client, s.URL, "200 hello")
	}
	if got := s.opened.Load(); got != 1 {
		t.Errorf("%d connections", got)
	}
	t.Setenv("FLOWGO_MAX_IDLE_CONNECTIONS", "many")
	wantRefusal(t, "{}", "must be a number of connections")
}

func TestIdleConnectionIsClosed(t *testing.T) {
	s := plainSite(t)
	wantBody(t, start(t, "{http_client_config={max_idle_connections=1;connection_idle_timeout=20}}").HTTP, s.URL, "200 hello")
	select {
	case <-s.closed:
	case <-time.After(time.Minute):
		t.Error("the connection is still open")
	}
}

func TestHeaderTimeout(t *testing.T) {
	wantFailure(t, start(t, `{http_client_config={header_read_timeout="20ms"}}`).HTTP, plainSite(t).URL+"/silent", "timeout awaiting response headers")
}

func TestBodyTimeout(t *testing.T) {
	_, err := get(start(t, "{http_client_config={body_read_idle_timeout=20}}").HTTP, plainSite(t).URL+"/stall")
	if !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), "body_read_idle_timeout") {
		t.Errorf("got %v", err)
	}
}

func TestSlowReaderIsNotAStall(t *testing.T) {
	response, err := start(t, "{http_client_config={body_read_idle_timeout=1500;read_buffer_size=16}}").HTTP.Get(plainSite(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := response.Body.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	time.Sleep(1600 * time.Millisecond)
	if rest, err := io.ReadAll(response.Body); string(rest) != "ello" || err != nil {
		t.Errorf("got %q, %v", rest, err)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestWriteTimeout(t *testing.T) {
	_, err := start(t, "{http_client_config={write_idle_timeout=50}}").HTTP.Post(plainSite(t).URL+"/silent", "text/plain", zeros{})
	if !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), "write_idle_timeout") {
		t.Errorf("got %v", err)
	}
}

func TestConnectTimeoutBoundsTheHandshake(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	wantFailure(t, start(t, "{https_client_config={dialer={connect_timeout=50}}}").HTTPS, "https://"+mute.Addr().String(), "timeout")
}

func TestCancellationReachesTheBody(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, plainSite(t).URL+"/stall", nil)
	response, err := start(t, "{}").HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	cancel()
	if _, err := io.ReadAll(response.Body); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMiddlewareOrder(t *testing.T) {
	var calls []string
	named := func(name string) flowhttp.Middleware {
		return func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				calls = append(calls, name)
				return next.RoundTrip(r)
			})
		}
	}
	client := start(t, "{http_client_config={max_redirect_count=1}}", named("a"), named("b")).HTTP
	wantBody(t, client, plainSite(t).URL+"/hops/1", "200 ")
	if got := strings.Join(calls, ""); got != "abab" {
		t.Errorf("calls: %s", got)
	}
}
