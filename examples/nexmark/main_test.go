package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/nexmark/nexmark"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

const start = 1_767_225_600_000

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", nexmark.Pipeline) }

func TestBidMayOvertakeItsAuction(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", nexmark.Pipeline)
	flowtest.Push(p, "bid",
		nexmark.Bid{ID: 1, Auction: 7, Bidder: 1, Price: 900, Time: start + 499},
		nexmark.Bid{ID: 2, Auction: 7, Bidder: 2, Price: 50, Time: start + 500},
		nexmark.Bid{ID: 3, Auction: 7, Bidder: 3, Price: 800, Time: start + 3001})
	flowtest.Push(p, "auction", nexmark.Auction{ID: 7, Seller: 4, Expires: start + 3000, Time: start + 500})
	p.AdvanceWatermark(time.UnixMilli(start + 3000))
	flowtest.Expect[nexmark.Sale](p, "q9")
	p.AdvanceWatermark(time.UnixMilli(start + 4000))
	flowtest.Expect(p, "q9", nexmark.Sale{Auction: 7, Seller: 4, Bidder: 2, Price: 50})
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func buildFlowdev(t *testing.T) string {
	flowdev := filepath.Join(t.TempDir(), "flowdev")
	run(t, "go", "build", "-C", "../../tools", "-o", flowdev, "./flowdev")
	return flowdev
}

func TestSummaryCountsBidsThatAreLateAfterAResume(t *testing.T) {
	flowdev, saved := buildFlowdev(t), filepath.Join(t.TempDir(), "saved")
	run(t, flowdev, "run", ".", "--suspend", saved)
	summary := run(t, flowdev, "run", ".", "--resume", saved, "--input", "bid=testdata/bid.jsonl", "--out", t.TempDir())
	if want := "late rows of sessions: 7 (visits: 7)"; !strings.Contains(summary, want) {
		t.Errorf("want %q in:\n%s", want, summary)
	}
}

// The kit has a generator of events, and an oracle that answers the queries in SQL.
func TestAnswersMatchTheOracle(t *testing.T) {
	kit := "../../../shared/nexmark"
	if _, err := os.Stat(kit); err != nil {
		t.Skip("the NEXMark kit does not lie beside the checkout")
	}
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the NEXMark kit needs python3")
	}
	flowdev := buildFlowdev(t)
	for _, c := range []struct{ events, flags string }{
		{"--seed 1", ""},
		{"--seed 2 --tick 1000", "--config pipeline.yson --config testdata/bids_first.yson"},
		{"--seed 3 --hot-span 1000000", ""},
		{"--seed 4", "--chaos 4"},
	} {
		t.Run(c.events, func(t *testing.T) {
			events, results := t.TempDir(), t.TempDir()
			run(t, append([]string{"python3", kit + "/generate.py", events, "--events", "4000"}, strings.Fields(c.events)...)...)
			command := append([]string{flowdev, "run", ".", "--out", results}, strings.Fields(c.flags)...)
			for _, source := range []string{"person", "auction", "bid"} {
				command = append(command, "--input", source+"="+filepath.Join(events, source+".jsonl"))
			}
			run(t, command...)
			run(t, "python3", kit+"/oracle.py", events, results)
		})
	}
}
