package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/fraud/demo"
	"github.com/flowgo/flowgo/examples/fraud/fraud"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/service"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// start is long before the clock of a local run, so the payments are a backfill.
var start = time.Date(2024, time.March, 1, 9, 0, 0, 0, time.UTC)

func payment(id, card string, cents int64, after time.Duration) fraud.Payment {
	return fraud.Payment{ID: id, Card: card, Cents: cents, At: start.Add(after)}
}

// goodPayments are a second apart, and have a card each.
func goodPayments(n int) (payments []fraud.Payment) {
	for i := range n {
		payments = append(payments, payment(fmt.Sprint("p", i), fmt.Sprint("card", i), 100, time.Duration(i)*time.Second))
	}
	return payments
}

func decision(id, verdict, reason string) fraud.Decision {
	return fraud.Decision{ID: id, Verdict: verdict, Reason: reason}
}

// expectApproved wants one approval of each payment, and no other decision.
func expectApproved(t *testing.T, decisions []fraud.Decision, payments []fraud.Payment) {
	t.Helper()
	surplus := map[fraud.Decision]int{}
	for _, got := range decisions {
		surplus[got]++
	}
	for _, payment := range payments {
		surplus[decision(payment.ID, "approve", "")]--
	}
	maps.DeleteFunc(surplus, func(_ fraud.Decision, n int) bool { return n == 0 })
	if len(surplus) > 0 {
		t.Errorf("%d decisions are missing or too many: %.500s", len(surplus), fmt.Sprint(surplus))
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", companion) }

func TestVerdicts(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", companion, flowtest.Chaos(1))
	first := payment("p1", "c01", 60_000, 0)
	flowtest.Push(p, "payments",
		payment("p2", "c01", 50_000, 30*time.Second), first, first,
		payment("p3", "c13", 100, time.Minute),
		payment("p4", "test1", 100, time.Minute),
		payment("p5", "c01", 1_000, time.Hour),
	)
	flowtest.Push(p, "payments", payment("p6", "c02", 100, 0), first)
	p.Finish()

	flowtest.Expect(p, "decisions",
		decision("p1", "approve", ""),
		decision("p2", "decline", "hourly limit"),
		decision("p3", "decline", "blocked card"),
		decision("p5", "approve", ""),
		decision("p6", "review", "late"),
	)
	if unscored := flowtest.Take[flow.DeadLetter](p, "unscored"); len(unscored) != 1 {
		t.Errorf("unscored: %+v", unscored)
	}
}

func TestWithFakes(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", fraud.Pipeline,
		flowtest.Fake("rules", refdata.Fixed(fraud.Rules{MaxHourCents: 1000, MaxRisk: 10})),
		flowtest.Fake("scoring", service.Fake(func(service.Request) (any, error) { return fraud.Score{Risk: 11}, nil })),
	)
	flowtest.Push(p, "payments", goodPayments(1)...)
	p.Finish()
	flowtest.Expect(p, "decisions", decision("p0", "review", "risk"))
}

func TestRulesAreRefreshedUnlessBroken(t *testing.T) {
	t.Parallel()
	file := write(t, filepath.Join(t.TempDir(), "rules.json"), `{"max_hour_cents": 1000, "max_risk": 50}`)
	p := flowtest.New(t, "pipeline.yson", companion, flowtest.Only("decide"), flowtest.Parameters("rules", fmt.Sprintf("{file = %q}", file)))
	tallied := fraud.Tallied{Payment: payment("p1", "c01", 500, 0), HourCount: 1, HourCents: 500}
	flowtest.Push(p, "tallied", tallied)
	flowtest.Expect(p, "decisions", decision("p1", "approve", ""))

	for version, rules := range []string{`{"max_hour_cents": 100, "max_risk": 50}`, `{"max_hour_cents": 1000}`} {
		write(t, file, rules)
		p.Reconfigure("rules", fmt.Sprintf("{version = %d}", version))
		flowtest.Push(p, "tallied", tallied)
		flowtest.Expect(p, "decisions", decision("p1", "decline", "hourly limit"))
	}
}

func TestRateLimitSetsNoPaymentAside(t *testing.T) {
	t.Parallel()
	payments := goodPayments(300)

	p := flowtest.New(t, "pipeline.yson", companion, flowtest.DynamicParameters("scoring", "{rate_limit = 500}"))
	flowtest.Push(p, "payments", payments...)
	p.Finish()
	expectApproved(t, flowtest.Take[fraud.Decision](p, "decisions"), payments)
	flowtest.Expect[flow.DeadLetter](p, "unscored")

	// Under a limit that no batch can meet, batches fail.
	p = flowtest.New(t, "pipeline.yson", companion, flowtest.DynamicParameters("scoring", "{rate_limit = 0.001}"))
	flowtest.Push(p, "payments", payments...)
	p.ExpectFailure("rate_limit")
	flowtest.Expect[flow.DeadLetter](p, "unscored")
}

func TestBatchesOfTheAdvisedSizeMeetTheRateLimit(t *testing.T) {
	t.Parallel()
	overlay := func(rows int) string {
		return write(t, filepath.Join(t.TempDir(), "overlay.yson"), fmt.Sprintf(`{
			spec = {resources = {CompanionManager = {parameters = {timeout = "3s"}}}};
			dynamic_spec = {
				computations = {decide = {max_rows_per_batch = %d; parameters = {desired_partition_count = 1}}};
				resources = {scoring = {parameters = {rate_limit = 50; rate_burst = 1}}};
			};
		}`, rows))
	}
	config, err := spec.Load("pipeline.yson", overlay(1000))
	if err != nil {
		t.Fatal(err)
	}
	findings := fmt.Sprint(server.Check(config, spec.CheckOptions{Local: true}, companion).Findings)
	_, advice, _ := strings.Cut(findings, "max_rows_per_batch to at most")
	var rows int
	if _, err := fmt.Sscan(strings.ReplaceAll(advice, ",", " "), &rows); err != nil {
		t.Fatalf("the check has no advice: %s", findings)
	}

	// Every payment is due at the end, so the batch is full.
	payments := goodPayments(rows)
	for i := range payments {
		payments[i].At = start
	}
	p := flowtest.New(t, "pipeline.yson", companion, flowtest.Overlay(overlay(rows)))
	flowtest.Push(p, "payments", payments...)
	p.Finish()
	expectApproved(t, flowtest.Take[fraud.Decision](p, "decisions"), payments)
}

func TestBrokenRowsOfABackfillMakeNoPaymentLate(t *testing.T) {
	t.Parallel()
	const total, broken = 20_000, 35
	var rows []map[string]any
	var good []fraud.Payment
	for i, payment := range goodPayments(total) {
		row := map[string]any{"id": payment.ID, "card": payment.Card, "cents": payment.Cents, "at": payment.At}
		if i%500 == 0 && i/500 < broken {
			damage := []map[string]any{{"at": nil}, {"at": start.AddDate(75, 0, 0)}, {"cents": -1}, {"card": nil}}
			maps.Copy(row, damage[i/500%len(damage)])
		} else {
			good = append(good, payment)
		}
		rows = append(rows, row)
	}
	p := flowtest.New(t, "pipeline.yson", companion, flowtest.DynamicParameters("scoring", "{rate_limit = 0}"))
	for some := range slices.Chunk(rows, 700) {
		flowtest.Push(p, "payments", some...)
	}
	p.Finish()

	expectApproved(t, flowtest.Take[fraud.Decision](p, "decisions"), good)
	if letters := flowtest.Take[flow.DeadLetter](p, "broken"); len(letters) != broken {
		t.Errorf("%d rows were set aside", len(letters))
	}
}

func TestTenSecondOutage(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	scoring := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if up.Load() {
			demo.Scoring(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	p := flowtest.New(t, "pipeline.yson", companion, flowtest.HTTP(scoring), flowtest.OnRetry(func(waited time.Duration, _ error) {
		if waited >= 10*time.Second {
			up.Store(true)
		}
	}))
	payments := goodPayments(200)
	flowtest.Push(p, "payments", payments...)
	p.Finish()

	expectApproved(t, flowtest.Take[fraud.Decision](p, "decisions"), payments)
	flowtest.Expect[flow.DeadLetter](p, "unscored")
}
