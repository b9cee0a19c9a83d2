package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// page is a run of the shop with --ui. Package browsertest covers what a browser makes of its answers.
type page struct {
	*process
	address string
}

func startPage(t *testing.T, flags ...string) page {
	p := startFlowdev(t, runHere(t, shop, append(flags, "--ui")...)...)
	return page{p, regexp.MustCompile(`http://\S+`).FindString(p.await(p.stderr, "http://"))}
}

// request takes headers as names and values by turns.
func (p page) request(method, address string, headers ...string) (status int, body string) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), method, address, nil)
	check(p.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(p.t, err)
	return response.StatusCode, string(text)
}

// answers checks that an answer holds some texts. The quotes of the JSON inside its strings need no backslashes.
func (p page) answers(route string, texts ...string) (body string) {
	p.t.Helper()
	_, body = p.request(http.MethodGet, p.address+"api/"+route)
	body = strings.ReplaceAll(body, `\"`, `"`)
	for _, text := range texts {
		if !strings.Contains(body, text) {
			p.t.Errorf("the answer to %s lacks %s:\n%s", route, text, body)
		}
	}
	return body
}

// reaches waits for a phase. If that never comes, the end of the process's time fails a request.
func (p page) reaches(phase string) {
	p.t.Helper()
	for !strings.Contains(p.answers("status"), fmt.Sprintf(`"phase":%q`, phase)) {
		time.Sleep(5 * time.Millisecond)
	}
}

func (p page) press(button string) {
	p.t.Helper()
	if status, body := p.request(http.MethodPost, p.address+"api/"+button); status != http.StatusNoContent {
		p.t.Fatalf("%s gives %d: %s", button, status, body)
	}
}

func (p page) interrupt(status int) (messages string) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p.ends(status)
}

func TestPageStepsAndStaysUp(t *testing.T) {
	p := startPage(t, "--paused")
	p.reaches("paused")
	p.answers("status", `"batches":0`)
	p.press("step")
	p.reaches("paused")
	p.answers("status", `"batches":1`, `"last":{"computation":"read","inputs":2,"outputs":2}`)
	p.answers("trail?row=1.0", `"end":"waiting"`)
	p.answers("key?computation=bill&value=c01", `{"table":"bill/history","value":"null"}`)

	p.press("resume")
	p.await(p.stdout, `"owed":8`)
	p.await(p.stderr, "the page stays up")
	p.answers("status", `"phase":"finished"`, `"rowsIn":2,"rowsOut":2,"late":0,"keys":1`)
	p.answers("key?computation=bill&value=c01", `"value":"{"orders":2}"`, `"value":"{"opened":null,"owed":8}"`)
	if rows := p.answers("rows?stream=placed&containing=cake", `"item":"cake"`); strings.Contains(rows, "tea") {
		t.Errorf("the search finds too much: %s", rows)
	}
	p.answers("trail?row=1.0", `"key":"{"item":"tea"}","value":"{"price":3}"`, `"owed":3`, `"sinks":["bill/bills"]`)
	// The second bill depends on the first order only through the customer's state.
	p.answers("trail?row=1.0", `"throughState":[{"ref":"2.3"`)
	p.answers("trail?row=2.3", `"owed":8`, `"throughState":[{"ref":"2.0"`)
	p.interrupt(0)
}

func TestPageShowsAFailedBatch(t *testing.T) {
	p := startPage(t, "--input", "orders="+tempFile(t, "orders.jsonl", oneOrder+`{"customer":"c01","item":"soup"}`))
	p.await(p.stderr, "soup has no price")
	p.reaches("failed")
	p.answers("status", "soup has no price", `"computation":"bill"`, `"data":"{"customer":"c01","item":"soup"}"`, `"isCulprit":true`)
	if messages := p.interrupt(1); strings.Contains(messages, "flowdev:") {
		t.Errorf("the failure is printed again:\n%s", messages)
	}
}

func TestPageExplainsBadRequests(t *testing.T) {
	p := startPage(t)
	p.reaches("finished")
	for route, want := range map[string]string{
		"rows?stream=none":             `no stream "none"`,
		"keys?computation=none":        `no computation "none"`,
		"key?computation=bill":         "the key has the columns [customer], but 0 values are given",
		"key?computation=bill&key=zz":  "invalid byte",
		"key?computation=bill&key=ff":  "",
		"key?computation=read&value=a": "",
		"trail?row=one":                "names no row",
		"trail?row=1.99":               "no longer",
		"trail?row=99.0":               "no longer",
	} {
		if status, body := p.request(http.MethodGet, p.address+"api/"+route); status != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%s gives %d: %s", route, status, body)
		}
	}
	p.interrupt(0)
}

func TestPageAnswersOnlyItself(t *testing.T) {
	p := startPage(t, "--paused")
	p.reaches("paused")
	for _, headers := range [][]string{
		{"Host", "example.com"},
		{"Host", "127.0.0.1.example.com"},
		{"Host", "example.com", "Origin", "http://example.com", "Sec-Fetch-Site", "same-origin"},
		{"Origin", "https://example.com"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
	} {
		for method, route := range map[string]string{http.MethodGet: "api/status", http.MethodPost: "api/resume"} {
			if status, _ := p.request(method, p.address+route, headers...); status != http.StatusForbidden {
				t.Errorf("%s with %q gives %d", route, headers, status)
			}
		}
	}
	if status, _ := p.request(http.MethodGet, p.address+"api/resume"); status != http.StatusMethodNotAllowed {
		t.Errorf("a link to a button gives %d", status)
	}
	withoutWord := regexp.MustCompile(`\w+/$`).ReplaceAllString(p.address, "")
	if status, _ := p.request(http.MethodPost, withoutWord+"api/resume"); status != http.StatusNotFound {
		t.Errorf("an address without the random word gives %d", status)
	}
	if status, body := p.request(http.MethodGet, p.address, "Host", "localhost:9000"); status != http.StatusOK {
		t.Errorf("a forwarded port gives %d: %s", status, body)
	}
	p.answers("status", `"phase":"paused"`, `"batches":0`)
	p.interrupt(130)
}

func TestPausedNeedsThePage(t *testing.T) {
	flowdev(t, "run", shop, "--paused").ends(2, "--paused goes with --ui")
}
