package cli_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	visits = "testdata/visits"
	// These folders stand for those that users have saved. Never change them.
	suspendedV2 = "testdata/suspended-v2"
	drainedV2   = "testdata/drained-v2"
)

var afterTuesday = []string{
	`{"$sink":"count/quiet","user":"u03","visits":1}`,
	`{"$sink":"count/quiet","user":"u02","visits":2}`,
	`{"$sink":"count/totals","user":"u01","visits":1}`,
	`{"$sink":"count/totals","user":"u02","visits":2}`,
	`{"$sink":"count/totals","user":"u03","visits":1}`,
}

func tuesday(t *testing.T) string {
	return tempFile(t, "tuesday.jsonl", `{"user":"u02","at":"2025-03-04T00:10:00Z"}`)
}

// filesIn returns the contents of all that lies under a folder.
func filesIn(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if files[name] = ""; err == nil && !entry.IsDir() {
			files[name] = contents(t, dir, name)
		}
		return err
	}))
	return files
}

func copyOf(t testing.TB, dir string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), "saved")
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func TestResumeGoesOnWhereSuspendStopped(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "week", "saved")
	flowdev(t, "run", visits, "--suspend", dir).ends(0, "pending timers: 2", "the watermark of visits stands at 2025-03-03T23:50:00Z").prints()
	sameLines(t, contents(t, dir, "count.quiet.jsonl"), `{"user":"u01","visits":1}`)
	flowdev(t, "run", visits, "--resume", dir, "--input", tuesday(t)).ends(0).prints(afterTuesday...)

	check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o600))
	flowdev(t, "run", visits, "--resume", dir, "--input", tuesday(t), "--suspend", dir).ends(0, "pending timers: 3")
	flowdev(t, "run", visits, "--resume", dir, "--out", dir).ends(0, "reads only what --input gives")
	sameLines(t, contents(t, dir, "count.quiet.jsonl"), `{"user":"u03","visits":1}`, `{"user":"u02","visits":2}`)
	files := filesIn(t, dir)
	if _, stale := files["timers"]; stale || files["notes.txt"] != "mine" {
		t.Errorf("the folder holds %q", files)
	}
}

func TestVersion2OfASuspendedFolderLoads(t *testing.T) {
	flowdev(t, "run", visits, "--resume", suspendedV2, "--input", tuesday(t)).ends(0, `"count/older" is orphaned`).prints(afterTuesday...)

	again := t.TempDir()
	flowdev(t, "run", visits, "--resume", suspendedV2, "--suspend", again).ends(0)
	for name, want := range filesIn(t, suspendedV2) {
		if got := filesIn(t, again)[name]; got != want && name != "count.quiet.jsonl" && name != "state/shapes.lock" {
			t.Errorf("%s is saved again as:\n%swant:\n%s", name, got, want)
		}
	}
}

func TestLoadingOnlyStatesSaysWhatIsMissing(t *testing.T) {
	for _, flag := range []string{"--table", "--resume"} {
		flowdev(t, "run", visits, flag, drainedV2, "--input", tuesday(t)).
			ends(0, "timers of count/hour: 2 fired, 0 dropped", "keys visited by count/visit: 3", "--suspend", "--resume").
			prints(`{"$sink":"count/quiet","user":"u02","visits":1}`, `{"$sink":"count/totals","user":"u02","visits":2}`)
	}
	flowdev(t, "run", visits, "--table", suspendedV2+"/state").ends(0, "not its pending timers (2)", "--suspend", "--resume")

	out := t.TempDir()
	flowdev(t, runHere(t, "testdata/clock", "--out", out)...).ends(0)
	flowdev(t, runHere(t, "testdata/clock", "--table", out)...).ends(0, "timers of tick/hourly: 25 fired, 1 dropped")
}

func TestVersion1FolderResumesAndIsReplacedWhole(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "state"), os.DirFS("testdata/state-v1")))
	flowdev(t, runHere(t, shop, "--resume", dir)...).ends(0, "loaded bill/history", "has only states", "--suspend", "--resume")

	check(t, os.Rename(filepath.Join(dir, "state", "bill.last.jsonl"), filepath.Join(dir, "state", "backup.jsonl")))
	flowdev(t, "run", visits, "--suspend", dir).ends(0)
	if files := filesIn(t, dir); files["state/bill.history.jsonl"] != "" || files["state/backup.jsonl"] == "" {
		t.Errorf("the folder holds %q", files)
	}
}

func TestResumeWithChangedCodeGetsTheVerdicts(t *testing.T) {
	dir := copyOf(t, suspendedV2)
	t.Setenv("VISITS_STATE", "renamed")
	const change = "drop-state/count/recent"
	flowdev(t, "run", visits, "--resume", dir, "--suspend", dir).ends(1, "shapes.lock:", "--accept "+change, "nothing was run")
	if !maps.Equal(filesIn(t, dir), filesIn(t, suspendedV2)) {
		t.Error("the refused run has changed the folder")
	}
	flowdev(t, "run", visits, "--resume", dir, "--suspend", dir, "--accept", change).ends(0, `"count/recent" is orphaned`)
	flowdev(t, "run", visits, "--table", drainedV2).ends(1, change)
	flowdev(t, "run", visits, "--table", drainedV2, "--accept", change).ends(0, `"count/recent" is not loaded`)

	t.Setenv("VISITS_STATE", "")
	flowdev(t, "run", visits, "--resume", dir, "--input", tuesday(t), "--accept", "drop-state/count/renamed").
		ends(0, "was dropped before", "comes back into use").prints(afterTuesday...)
}

func TestSavedTablesComeBetweenFlagsAndTestdata(t *testing.T) {
	dir, order := t.TempDir(), tempFile(t, "orders.jsonl", `{"customer":"c01","item":"tea"}`)
	prices := func(price int) string {
		return "prices=" + tempFile(t, "prices.jsonl", fmt.Sprintf(`{"item":"tea","price":%d}`, price))
	}
	flowdev(t, runHere(t, shop, "--input", order, "--table", prices(100), "--suspend", dir)...).ends(0)
	flowdev(t, runHere(t, shop, "--input", order, "--resume", dir)...).ends(0).
		prints(`{"customer":"c01","orders":2,"previous":"tea","owed":200,"currency":"EUR"}`)
	flowdev(t, runHere(t, shop, "--input", order, "--resume", dir, "--table", prices(1))...).ends(0, "takes the place of the saved bill/prices").
		prints(`{"customer":"c01","orders":2,"previous":"tea","owed":101,"currency":"EUR"}`)
}

func TestProtobufStateAndClockTimersResume(t *testing.T) {
	const dir = "testdata/clock"
	whole, saved := t.TempDir(), t.TempDir()
	flowdev(t, runHere(t, dir, "--start", "2030-01-01", "--horizon", "3h", "--out", whole)...).ends(0)
	flowdev(t, runHere(t, dir, "--start", "2030-01-01", "--suspend", saved)...).ends(0)
	flowdev(t, runHere(t, dir, "--resume", saved, "--horizon", "3h", "--out", saved)...).ends(0)
	sameLines(t, contents(t, saved, "state/tick.last_tick.jsonl"), strings.TrimSpace(contents(t, whole, "state/tick.last_tick.jsonl")))
}

func TestInferredColumnsCarryOver(t *testing.T) {
	const outputs = "output_stream_ids = [started];"
	config := edited(t, "testdata/clock", outputs, outputs+`sinks={all={sink_class_name="NYT::NFlow::TAsyncQueueSink";input_stream_ids=[started]}};`)
	run := func(row string, flags ...string) result {
		return flowdev(t, runHere(t, "testdata/clock", append(flags, "--config", config, "--input", tempFile(t, "rows.jsonl", row))...)...).ends(0)
	}
	dir := t.TempDir()
	run(`{"id":1,"x":0.5,"y":"a"}`, "--suspend", dir)
	run(`{"id":2,"x":1}`, "--resume", dir).prints(`{"id":2,"x":1.0,"y":null}`)
}

func TestDamagedFolderIsRefused(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, message string }{
		{"timers/count.hour.jsonl", contents(t, suspendedV2, "timers/count.hour.jsonl"), "", "has 0 rows, but 2 were saved"},
		{"timers/count.hour.jsonl", `"$trigger":1741048200,`, "", `count.hour.jsonl:1: a timer needs`},
		{"state/count.recent.jsonl", `"u03"`, `"u02"`, "the same key twice"},
		{"flowdev.json", `"$flowdev_folder": 2`, `"$flowdev_folder": 3`, "version 3 of the format"},
		{"flowdev.json", `"clock"`, `"klock"`, "flowdev.json is damaged"},
	} {
		dir := copyOf(t, suspendedV2)
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(strings.Replace(contents(t, dir, c.file), c.old, c.replacement, 1)), 0o600))
		flowdev(t, "run", visits, "--resume", dir).ends(1, c.message).prints()
	}
	flowdev(t, "run", visits, "--resume", "absent").ends(1, "there is no such folder")
	for _, flags := range [][]string{{"--out", "a", "--suspend", "b"}, {"--resume", ""}, {"--suspend", ""}, {"--accept", "x"}} {
		flowdev(t, append([]string{"run", visits}, flags...)...).ends(2)
	}
}

// Package folder kills a commit at each of its steps. This kills the whole command, at moments spread over its run.
func TestKilledRunLeavesTheOldFolderOrTheNew(t *testing.T) {
	var orders []string
	for i := range 3000 {
		orders = append(orders, fmt.Sprintf(`{"customer":"c%d","item":"tea"}`, i))
	}
	input, monday := tempFile(t, "orders.jsonl", orders...), t.TempDir()
	flowdev(t, runHere(t, shop, "--suspend", monday)...).ends(0)
	run := func(limit time.Duration) (files map[string]string, took time.Duration) {
		dir := copyOf(t, monday)
		args := runHere(t, shop, "--input", input, "--resume", dir, "--suspend", dir)
		cmd := exec.Command(args[len(args)-1], args...)
		cmd.Env = append(os.Environ(), asFlowdev+"=1")
		began := time.Now()
		check(t, cmd.Start())
		defer time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		took = time.Since(began)
		flowdev(t, runHere(t, shop, "--resume", dir)...).ends(0)
		return filesIn(t, filepath.Dir(dir)), took
	}
	before := filesIn(t, filepath.Dir(copyOf(t, monday)))
	after, took := run(time.Minute)
	if strings.Count(after["saved/bill.bills.jsonl"], "\n") != len(orders) {
		t.Fatal("the run that was not killed has not saved its rows")
	}
	for i := range time.Duration(10) {
		if got, _ := run(took * (i + 3) / 12); !maps.Equal(got, before) && !maps.Equal(got, after) {
			t.Errorf("a kill left these files: %.60q", got)
		}
	}
}

// BenchmarkSuspendAndResume saves, and then loads and saves again, keys that each have three states, a sink's row and a timer.
// Ten times the keys should take at most 12 times the CPU.
func BenchmarkSuspendAndResume(b *testing.B) {
	secondsFor := map[int]float64{}
	for _, keys := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			var rows strings.Builder
			for i := range keys {
				fmt.Fprintf(&rows, `{"user":"u%d","at":%d}`+"\n", i, (1_740_000_000+i*3000/keys)*1_000_000)
			}
			dir := b.TempDir()
			config := tempFile(b, "pipeline.yson", "{dynamic_spec={computations={count={parameters={desired_partition_count=8}}}}}")
			flowdev(b, "run", visits, "--config", config, "--input", tempFile(b, "visits.jsonl", rows.String()), "--suspend", dir).ends(0)
			var cpu time.Duration
			for b.Loop() {
				cmd := exec.Command(os.Args[0], "run", visits, "--config", config, "--resume", dir, "--suspend", dir)
				cmd.Env = append(os.Environ(), asFlowdev+"=1")
				if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), fmt.Sprint("pending timers: ", keys)) {
					b.Fatalf("%v: %s", err, output)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			seconds := cpu.Seconds() / float64(b.N)
			b.ReportMetric(seconds, "cpu-s/op")
			if tenth, ok := secondsFor[keys/10]; ok {
				b.ReportMetric(seconds/tenth, "times-a-tenth")
			}
			secondsFor[keys] = seconds
		})
	}
}
