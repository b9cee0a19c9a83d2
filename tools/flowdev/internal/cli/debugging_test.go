package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var fencedBlock = regexp.MustCompile("(?s)```(console|diff)\n(.*?)```")

// The page is a script. A diff block edits the example, and a console block runs it. What that shows must
// be lines of the output: whole and in order, apart from what an ellipsis stands for.
func TestDebuggingPage(t *testing.T) {
	page := contents(t, "../../../../docs/debugging.md")
	source, err := filepath.Abs(filepath.Join(debugging, "main.go"))
	check(t, err)
	code, runs := contents(t, source), 0
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "diff" {
			code = patched(t, code, block[2])
			overlay, err := json.Marshal(map[string]map[string]string{"Replace": {source: tempFile(t, "main.go", code)}})
			check(t, err)
			t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+tempFile(t, "overlay.json", string(overlay)))
			continue
		}
		command, shown, _ := strings.Cut(block[2], "\n")
		args := strings.Fields(strings.NewReplacer("$ flowdev", "", "examples/debugging", debugging, "/tmp/shop", t.TempDir()).Replace(command))
		r := flowdev(t, args...).ends(0)
		showsInOrder(t, command, shown, r.stdout, r.stderr)
		runs++
	}
	if runs < 6 {
		t.Errorf("the page has only %d runs", runs)
	}
}

// patched applies a diff of one removed line and one added line.
func patched(t *testing.T, code, diff string) string {
	t.Helper()
	old, replacement, _ := strings.Cut(diff, "\n")
	old, replacement = strings.TrimSpace(old[1:]), strings.TrimSpace(replacement[1:])
	if strings.Count(code, old) != 1 {
		t.Fatalf("the example must have this once: %s", old)
	}
	return strings.Replace(code, old, replacement, 1)
}

func showsInOrder(t *testing.T, command, shown, stdout, stderr string) {
	t.Helper()
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			continue
		}
		rest := &stderr
		if strings.HasPrefix(line, "{") {
			rest = &stdout
		}
		at := regexp.MustCompile("(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")).FindStringIndex(*rest)
		if at == nil {
			t.Fatalf("%s\ndoes not go on with\n%sbut with\n%s", command, line, *rest)
		}
		*rest = (*rest)[at[1]:]
	}
}

func TestSummaryAddsUpToTheCPUThatWasUsed(t *testing.T) {
	used := func() (sum time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			check(t, syscall.Getrusage(who, &usage))
			sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return sum
	}
	before := used()
	r := flowdev(t, "run", debugging).ends(0, "\nrest of companion ")
	atMost := (used() - before).Seconds()
	var sum, total float64
	for _, cell := range regexp.MustCompile(`(?m)  ([\d.]+)s$`).FindAllStringSubmatch(r.stderr, -1) {
		seconds, err := strconv.ParseFloat(cell[1], 64)
		check(t, err)
		sum, total = sum+total, seconds
	}
	const rounding = 0.005
	if total == 0 || total > atMost+rounding || sum < total-rounding || sum > total+rounding {
		t.Errorf("the rows add up to %.3fs, and the processes used %.3fs:\n%s", sum, atMost, r.stderr)
	}
}
