package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSlipsOnTheCommandLineGetAdvice(t *testing.T) {
	rows := tempFile(t, "rows.jsonl", "{}")
	flowdev(t, "run", "-input", rows).ends(2, `unknown flag -input; did you mean "--input"?`)
	flowdev(t, "run", "--inputs", rows).ends(2, `unknown flag --inputs; did you mean "--input"?`)
	flowdev(t, "run", "--input", "lines", rows).ends(2, "join a name and its file with =")
	flowdev(t, "run", "--chaos", "--watch").ends(2, "as in --chaos 7")
	flowdev(t, "check", "./...").ends(1, "there is no folder ./...")
}

func TestUntidyModuleGetsAdvice(t *testing.T) {
	dir := filepath.Dir(tempFile(t, "main.go", "package main", `import _ "github.com/spf13/pflag"`, "func main() {}"))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module untidy\ngo 1.26\nrequire github.com/spf13/pflag v1.0.9\n"), 0o600))
	flowdev(t, "check", dir, "--config", shop+"/pipeline.yson").ends(1, "missing go.sum entry", "run go mod tidy")
}

func TestDerivedSchemasDoNotBuryErrors(t *testing.T) {
	const derived = "takes its schema from the code"
	flowdev(t, "check", full).ends(0, derived)
	if r := flowdev(t, "check", full, "--config", edited(t, full, "[seen]", "[sen]")).ends(1); strings.Contains(r.stderr, derived) {
		t.Errorf("got:\n%s", r.stderr)
	}
}

func TestFailureIsPrintedOnce(t *testing.T) {
	args := runHere(t, shop, "--input", tempFile(t, "orders.jsonl", `{"customer":"c01","item":"caviar"}`))
	r := flowdev(t, args...).ends(1)
	if strings.Count(r.stderr, "caviar has no price") != 1 || !strings.Contains(r.stderr, `flowdev: computation "bill": message`) {
		t.Errorf("got:\n%s", r.stderr)
	}
	t.Setenv("FLOWGO_QUIET", "0")
	flowdev(t, args...).ends(1, "ERROR batch failed")
}

func TestCalmRunLogsNothing(t *testing.T) {
	if r := flowdev(t, "run", wordcount).ends(0); strings.Contains(r.stderr, "INFO") {
		t.Errorf("got:\n%s", r.stderr)
	}
}

func TestMonitoringAddressIsPrinted(t *testing.T) {
	flowdev(t, runHere(t, shop, "--monitor")...).ends(0, "are at http://localhost:")
}

func TestMillisecondsForSecondsGetAdvice(t *testing.T) {
	config := tempFile(t, "pipeline.yson", `{spec = {streams = {out = {schema = [{name = at; type = int64}]}}; computations = {read = {
		computation_class_name = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";
		source_streams = {queue = {source_class_name = "NYT::NFlow::TQueueSource"}};
		output_stream_ids = [out];
		watermark_strategy = {event_timestamp_assigner = {column = at}}}}}}`)
	for row, advice := range map[string]string{`{"at":1735689600000}`: "format = milli_seconds", `{"at":0}`: `took it from column "at"`} {
		flowdev(t, "run", filepath.Dir(config), "--input", tempFile(t, "rows.jsonl", row)).ends(1, advice)
	}
}

func TestRefusalsComeWithTheErrorsOfTheCheck(t *testing.T) {
	overlay := tempFile(t, "overlay.yson", `{dynamic_spec = {target_state = paused; computations = {count = {max_rows_per_batch = 0}}}}`)
	flowdev(t, "run", wordcount, "--config", overlay).ends(1, "max_rows_per_batch", "does not model it")
}

func TestCheckOfADerivedSpecRefusesWhatCannotRunLocally(t *testing.T) {
	overlay := tempFile(t, "overlay.yson", `{dynamic_spec = {computations = {count = {max_rows_per_batch = 0}}}}`)
	flowdev(t, "check", wordcount, "--config", wordcount+"/pipeline.yson", "--config", overlay).ends(1, "1 error, no warnings")
}
