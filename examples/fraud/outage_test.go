package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/fraud/demo"
	"github.com/flowgo/flowgo/examples/fraud/fraud"
	"github.com/flowgo/flowgo/flow-core/service"
)

var (
	outage = flag.Duration("outage", time.Second, "how long the scoring service is down")
	seed   = flag.String("seed", "1", "the seed of the chaos")
)

// failingService hangs up on every request for a time, from the one with a given number on.
type failingService struct {
	failsAt int

	mu                sync.Mutex
	requests, hangUps int
	downUntil         time.Time
	keys              map[string]bool
}

func (s *failingService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.isDown(r) {
		panic(http.ErrAbortHandler)
	}
	demo.Scoring(w, r)
}

func (s *failingService) isDown(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[r.Header.Get(service.IdempotencyHeader)] = true
	s.requests++
	if s.requests == s.failsAt {
		s.downUntil = time.Now().Add(*outage)
	}
	if time.Now().After(s.downUntil) {
		return false
	}
	s.hangUps++
	return true
}

// This runs the built program with flowdev, so the pauses and the kills are real. Only the url differs from pipeline.yson.
func TestEachPaymentIsDecidedOnceUnderChaosAndAnOutage(t *testing.T) {
	t.Parallel()
	payments := goodPayments(3000)
	scoring := &failingService{failsAt: len(payments) / 2, keys: map[string]bool{}}
	server := httptest.NewServer(scoring)
	defer server.Close()

	out := run(t, server.URL, payments, "--chaos", *seed)
	expectApproved(t, readLines[fraud.Decision](t, filepath.Join(out, "decide.decisions.jsonl")), payments)
	if unscored := readLines[json.RawMessage](t, filepath.Join(out, "decide.unscored.jsonl")); len(unscored) > 0 {
		t.Errorf("%d payments were set aside, such as %s", len(unscored), unscored[0])
	}

	// Another run has the same message ids, and the service must not take its requests for repeats.
	run(t, server.URL, payments[:1])
	server.Close()
	if len(scoring.keys) != len(payments)+1 || scoring.hangUps == 0 {
		t.Errorf("the service has seen %d idempotency keys, and has hung up %d times", len(scoring.keys), scoring.hangUps)
	}
}

// run sends each payment twice, and returns the folder with the results.
func run(t *testing.T, url string, payments []fraud.Payment, flags ...string) string {
	var input strings.Builder
	for _, payment := range payments {
		line, _ := json.Marshal(payment)
		fmt.Fprintf(&input, "%s\n%[1]s\n", line)
	}
	dir, out := t.TempDir(), t.TempDir()
	overlay := fmt.Sprintf(`{spec = {resources = {scoring = {parameters = {url = "%s/v1"}}}}}`, url)
	here, _ := filepath.Abs(".")
	command := exec.CommandContext(t.Context(), "go", "run", "-C", "../../tools", "./flowdev", "run", here, "--out", out,
		"--config", filepath.Join(here, "pipeline.yson"), "--config", write(t, filepath.Join(dir, "overlay.yson"), overlay),
		"--input", write(t, filepath.Join(dir, "payments.jsonl"), input.String()))
	command.Args = append(command.Args, flags...)
	printed, err := command.CombinedOutput()
	t.Logf("%s", printed)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func readLines[T any](t *testing.T, file string) (rows []T) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}
