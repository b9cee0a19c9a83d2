package flowtest_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestOutageIsRetriedAsOnACluster(t *testing.T) {
	for seed := range uint64(4) {
		var open atomic.Bool
		code := depot(func(_ *flow.Job, in *flow.Input[parcel], take func(*flow.Context, parcel) error) {
			in.OnMessage(func(ctx *flow.Context, p parcel) error {
				if p.Fate == "later" && open.Load() {
					p.Fate = ""
				}
				return take(ctx, p)
			})
		})
		var waits []time.Duration
		p := flowtest.New(t, "", code, flowtest.Chaos(seed), flowtest.OnRetry(func(waited time.Duration, _ error) {
			waits = append(waits, waited)
			open.Store(waited >= 10*time.Second)
		}))
		flowtest.Push(p, "parcels", parcel{At: parcelTime}, parcel{At: parcelTime, Fate: "bad"}, parcel{At: parcelTime, Fate: "later"})

		flowtest.ExpectInOrder(p, "counts", parcelCount{Count: 1}, parcelCount{Count: 2})
		flowtest.Expect(p, "dead", causeOf{"error"})
		if len(waits) != 6 || waits[0] != 500*time.Millisecond {
			t.Errorf("seed %d: waited %v", seed, waits)
		}
	}
}

func TestRetriesEnd(t *testing.T) {
	var waits []time.Duration
	note := flowtest.OnRetry(func(waited time.Duration, _ error) { waits = append(waits, waited) })
	p := flowtest.New(t, "", depot(oneByOne), note)
	flowtest.Push(p, "parcels", parcel{At: parcelTime, Fate: "later"})
	p.ExpectFailure("after 31 attempts")
	if total := waits[len(waits)-1]; total.Round(time.Minute) != 4*time.Minute {
		t.Errorf("the pauses add up to %v", total)
	}

	file := filepath.Join(t.TempDir(), "pipeline.yson")
	text := `{spec = {resources = {CompanionManager = {parameters = {backoff = {invocation_count = 3; min_backoff = "1s"; max_backoff = "3s"; backoff_multiplier = 2}}}}}}`
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	waits = nil
	p = flowtest.New(t, file, depot(oneByOne), note)
	flowtest.Push(p, "parcels", parcel{At: parcelTime, Fate: "later"})
	p.ExpectFailure("after 4 attempts")
	if !slices.Equal(waits, []time.Duration{time.Second, 3 * time.Second, 6 * time.Second}) {
		t.Errorf("waited %v", waits)
	}
}

func TestBugIsNotRetried(t *testing.T) {
	p := flowtest.New(t, "", depot(oneByOne), flowtest.OnRetry(func(_ time.Duration, cause error) { t.Errorf("retried %v", cause) }))
	flowtest.Push(p, "parcels", parcelsOf(1000, 1)...)
	p.ExpectFailure("looks like a bug")
}
