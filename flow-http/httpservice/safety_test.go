package httpservice_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/service"
)

const token = "s3cr3tValue"

func TestWhoIsAtFault(t *testing.T) {
	for _, code := range []int{301, 401, 403, 405, 501} {
		s := serve(t, status(code))
		wantTemporary(t, load(t, s.URL, "").get("x"), fmt.Sprint(code))
		s.expectRequests(t, 1)
	}
	for _, code := range []int{400, 409, 413, 422} {
		s := serve(t, status(code))
		err := load(t, s.URL, "").get("x")
		wantLasting(t, err, fmt.Sprint(code))
		if service.Status(err) != code {
			t.Errorf("the status of %v is %d", err, service.Status(err))
		}
		s.expectRequests(t, 1)
	}
}

func TestWrongURLIsNotTheMessagesFault(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/known", "/v1/health":
			ok(n, w, r)
		case "/site/known":
			fmt.Fprint(w, "<html>")
		default:
			http.NotFound(w, r)
		}
	})
	wantTemporary(t, load(t, s.URL+"/v2", "").get("known"), "url may be wrong")
	wantTemporary(t, load(t, s.URL+"/site", "").get("known"), "url may be wrong")
	err := load(t, s.URL+"/v2", "health_path = health").get("known")
	wantTemporary(t, err, "health_path fails too")
	if service.Status(err) != 0 {
		t.Error("a wrong url looks like a missing entry")
	}

	wantLasting(t, load(t, s.URL+"/v1", "health_path = health").get("unknown"), "404")
	r := load(t, s.URL+"/v1/", "")
	must(t, r.get("/known"))
	wantLasting(t, r.get("unknown"), "404")

	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	wantTemporary(t, load(t, secure.URL, "").get("x"), "certificate")
	wantTemporary(t, load(t, strings.Replace(secure.URL, "https", "http", 1), "").get("x"), "")
	wantTemporary(t, load(t, strings.Replace(s.URL, "http", "https", 1), "").get("x"), "HTTP response to HTTPS client")
}

// onlyKnown is a service with one entry.
func onlyKnown(n int64, w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/known" {
		http.NotFound(w, r)
		return
	}
	ok(n, w, r)
}

func TestMissingEntryAfterARestartFailsOnlyOneAttempt(t *testing.T) {
	r := load(t, serve(t, onlyKnown).URL, "")
	for id := range 5 {
		wantTemporary(t, r.get("{id}", service.Param("id", id)), "url may be wrong")
		wantLasting(t, r.get("{id}", service.Param("id", id)), "404")
	}
	// So many look like a wrong url, until anything is found.
	for range 2 {
		wantTemporary(t, r.get("5"), "url may be wrong")
		wantTemporary(t, r.get("0"), "url may be wrong")
	}
	must(t, r.get("known"))
	wantLasting(t, r.get("6"), "404")
}

func TestQuickNotFoundWaitsForASlowAnswer(t *testing.T) {
	const missing = 20
	arrived, refused := make(chan struct{}), make(chan struct{})
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 1:
			close(arrived)
			<-refused
		case 1 + missing:
			close(refused)
		}
		onlyKnown(n, w, r)
	})
	r := load(t, s.URL, `timeout = "1m"`)
	together(t, 1+missing, func(id int) error {
		if id == 0 {
			return r.get("known")
		}
		<-arrived
		wantLasting(t, r.get("{id}", service.Param("id", id)), "404")
		return nil
	})
}

func TestNoContentIsTheServicesVerdict(t *testing.T) {
	err := load(t, serve(t, status(http.StatusNoContent)).URL, "").get("x")
	wantLasting(t, err, "204")
	if service.Status(err) != http.StatusNoContent {
		t.Errorf("the status is %d", service.Status(err))
	}
}

func TestPageOfAProxyIsNotCached(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			fmt.Fprint(w, "<html>Back soon")
			return
		}
		ok(n, w, r)
	})
	r := load(t, s.URL, `cache_ttl = "1h"`)
	wantTemporary(t, r.get("x"), "not JSON")
	must(t, r.get("x"))
}

func TestBadParameters(t *testing.T) {
	t.Setenv("TWO_LINES", token+"\nmore")
	t.Setenv("NOT_URL", token)
	const url = `url = "http://127.0.0.1"; `
	for _, c := range [][3]string{
		{"", "", "either url"},
		{`url = "scoring.example/` + token + `"`, "", "must look like"},
		{`url = "https://app:` + token + `@scoring.example"`, "", "no user or password"},
		{"url_env = NOT_URL", "", "must look like"},
		{url + "token_env = NO_SUCH_TOKEN", "", "NO_SUCH_TOKEN, which is empty or not set"},
		{url + "token_env = " + token, "", "empty or not set"},
		{url + "token_env = TWO_LINES", "", "line break"},
		{url + "token_scheme = OAuth", "", "need token_env"},
		{url, "timeout = 0", "timeout must"},
		{url, "max_attempts = 0", "max_attempts must"},
		{url, "rate_limit = %nan", "rate_limit must"},
		{url, `health_path = "https://scoring.example/health"`, "health_path must"},
	} {
		_, err := tryLoad(t, c[0], c[1])
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), token) {
			t.Errorf("%s %s: got %v, want %q and no secret", c[0], c[1], err, c[2])
		}
	}
}

func TestTokenGoesOnlyToTheService(t *testing.T) {
	other := serve(t, ok)
	s := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/echo":
			http.Error(w, "we do not know "+token, http.StatusBadRequest)
		default:
			fmt.Fprintf(w, "%q", r.Header.Get("Authorization")+"|"+r.Header.Get("X-Key"))
		}
	})
	t.Setenv("PLAIN", token+"\r\n")
	t.Setenv("WHERE", s.URL+"\n")
	for static, want := range map[string]string{"": "Bearer " + token + "|", "token_scheme = OAuth": "OAuth " + token + "|", `token_header = "X-Key"`: "|" + token} {
		r, err := tryLoad(t, "url_env = WHERE; token_env = PLAIN; "+static, "")
		must(t, err)
		if got, err := service.Get[string](t.Context(), r, "x"); got != want {
			t.Errorf("%s: got %q, %v", static, got, err)
		}
		wantTemporary(t, r.get("moved"), "redirects are not followed")
		err = r.get("echo")
		if status, _ := errors.AsType[*service.StatusError](err); status == nil || status.Body != "we do not know xxxxx" {
			t.Errorf("got %v", err)
		}
	}
	other.expectRequests(t, 0)
}

func TestValuesStayInTheirPlace(t *testing.T) {
	s := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.RequestURI) })
	r := load(t, s.URL+"/v%2F1?key=k", "")
	got, err := service.Get[string](t.Context(), r, "café menu/{id}", service.Param("id", "a/b%2F?c"), service.Query("q", "&key=x"))
	if want := "/v%2F1/caf%C3%A9%20menu/a%2Fb%252F%3Fc?key=k&q=%26key%3Dx"; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	wantLasting(t, r.get("{id}", service.Param("id", "../admin")), "another path")
	wantLasting(t, r.get("x", service.Header("X-Name", "a\r\nX-Admin: 1")), "cannot hold")
	wantLasting(t, r.get("x", service.Query("q", strings.Repeat("a", 1<<20))), "the limit is")
	s.expectRequests(t, 1)
}

func TestAnswersAreBounded(t *testing.T) {
	s := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		out := io.Writer(w)
		switch r.URL.Path {
		case "/fits":
			fmt.Fprintf(w, "%1000d", 1)
			return
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			out = gzip.NewWriter(w)
		case "/failure":
			w.WriteHeader(http.StatusBadRequest)
		}
		for r.Context().Err() == nil {
			fmt.Fprint(out, strings.Repeat("1", 1<<16))
		}
	})
	r := load(t, s.URL, `max_response_bytes = 1000; timeout = "1m"`)
	must(t, r.get("fits"))
	wantLasting(t, r.get("endless"), "larger than max_response_bytes")
	wantLasting(t, r.get("packed"), "larger than max_response_bytes")
	if err := r.get("failure"); service.Status(err) != http.StatusBadRequest || len(err.Error()) > 400 {
		t.Errorf("got %v", err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPanicOfAMiddlewareReachesTheCaller(t *testing.T) {
	r, err := tryLoad(t, `url = "http://127.0.0.1"`, `cache_ttl = "1h"`, func(http.RoundTripper) http.RoundTripper {
		return roundTripper(func(*http.Request) (*http.Response, error) { panic("bug") })
	})
	must(t, err)
	defer func() {
		if got := recover(); got != "bug" {
			t.Errorf("recovered %v", got)
		}
	}()
	t.Errorf("returned %v", r.get("x"))
}
