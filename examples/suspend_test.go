package examples_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/examples/enrich/demo"
)

// overlays has what an example needs on top of its config in order to run here. Most need nothing.
var overlays = map[string]func(t *testing.T) string{
	"enrich": func(t *testing.T) string {
		service := httptest.NewServer(demo.Directory(0))
		t.Cleanup(service.Close)
		return fmt.Sprintf("{spec = {resources = {directory = {parameters = {url = %q}}}}}", service.URL)
	},
}

// generators make the lines of each source, for an example whose testdata is missing or too small to cut well.
var generators = map[string]func(*rand.Rand) map[string][]string{"nexmark": auctionEvents}

// elsewhere has the examples that flowdev cannot run here. Each has this test in its own folder, with fakes.
var elsewhere = map[string]string{"discounts": "it needs PostgreSQL"}

// auctionEvents makes three minutes of NEXMark's events, with less disorder than its bound of four seconds.
func auctionEvents(random *rand.Rand) map[string][]string {
	rows := map[string][]string{}
	for i := range 900 {
		at, id := 1_767_225_600_000+200*i-random.IntN(3000), i/10
		someone := max(0, id-random.IntN(5))
		source, columns := "bid", fmt.Sprintf(`"id":%d,"auction":%d,"bidder":%d,"price":%d`, i-random.IntN(3), someone, random.IntN(30), random.IntN(12)*1_000_000+1)
		switch i % 10 {
		case 0:
			source, columns = "person", fmt.Sprintf(`"id":%d,"name":"p%[1]d","city":"c","state":"OR"`, id)
		case 1:
			source, columns = "auction", fmt.Sprintf(`"id":%d,"seller":%d,"category":10,"expires":%d`, id, someone, at+1000+random.IntN(19_000))
		}
		rows[source] = append(rows[source], fmt.Sprintf("{%s,\"date_time\":%d}\n", columns, at))
	}
	return rows
}

// eachExample tries every folder with a pipeline.yson, on an input made from its testdata.
func eachExample(t *testing.T, try func(t *testing.T, e *example, rows map[string][]string, random *rand.Rand)) {
	// The go command links it for the first test only.
	flowdev := filepath.Join(scratch, "flowdev")
	if out, err := exec.Command("go", "build", "-C", "../tools", "-o", flowdev, "./flowdev").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	configs, _ := filepath.Glob("*/pipeline.yson")
	if len(configs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, config := range configs {
		t.Run(filepath.Dir(config), func(t *testing.T) {
			if reason := elsewhere[filepath.Dir(config)]; reason != "" {
				t.Skip(reason)
			}
			t.Parallel()
			e := newExample(t, flowdev, config)
			random := rand.New(rand.NewPCG(1, 2))
			generate := generators[filepath.Dir(config)]
			if generate == nil {
				generate = e.input
			}
			try(t, e, generate(random), random)
		})
	}
}

// Each source is cut at a place of its own.
func TestTwoRunsGiveTheRowsOfOne(t *testing.T) {
	eachExample(t, func(t *testing.T, e *example, rows map[string][]string, random *rand.Rand) {
		whole := e.run(rows, "--out")
		want := sinkRows(t, whole)
		if len(want) == 0 {
			t.Fatal("one run gives no rows")
		}
		for range 2 {
			first, second, cuts := map[string][]string{}, map[string][]string{}, map[string]int{}
			for _, source := range slices.Sorted(maps.Keys(rows)) {
				all := rows[source]
				cuts[source] = random.IntN(len(all) + 1)
				first[source], second[source] = all[:cuts[source]], all[cuts[source]:]
			}
			monday := e.run(first, "--suspend")
			tuesday := e.run(second, "--resume", monday, "--out")
			if got := sinkRows(t, monday, tuesday); !slices.Equal(got, want) {
				t.Errorf("cut at %v, two runs give:\n%s\nand one gives:\n%s", cuts, strings.Join(got, ""), strings.Join(want, ""))
			}
		}
	})
}

// example runs one folder with flowdev.
type example struct {
	t       *testing.T
	flowdev string
	args    []string
	// samples holds the file in testdata of each source.
	samples map[string]string
}

func newExample(t *testing.T, flowdev, config string) *example {
	dir := filepath.Dir(config)
	e := &example{t, flowdev, []string{"run", dir, "--config", config}, map[string]string{}}
	if overlay := overlays[dir]; overlay != nil {
		e.args = append(e.args, "--config", e.write("overlay.yson", overlay(t)))
	}
	for line := range strings.Lines(e.command("__complete", "run", dir, "--input", "")) {
		source, isSource := strings.CutSuffix(line, "=\n")
		files, _ := filepath.Glob(filepath.Join(dir, "testdata", filepath.Base(source)+".*"))
		files = slices.DeleteFunc(files, func(file string) bool { return strings.Contains(file, ".schema.") })
		if isSource && len(files) > 0 {
			e.samples[source] = files[0]
		}
	}
	return e
}

// input has each line of the samples up to three times. They keep their order, so no more rows are late than in the samples.
func (e *example) input(random *rand.Rand) map[string][]string {
	rows := map[string][]string{}
	for _, source := range slices.Sorted(maps.Keys(e.samples)) {
		for _, line := range readLines(e.t, e.samples[source]) {
			rows[source] = append(rows[source], slices.Repeat([]string{line}, 1+random.IntN(3))...)
		}
	}
	return rows
}

// run feeds the rows, and returns the folder that it gives to the last flag.
func (e *example) run(rows map[string][]string, flags ...string) string {
	out := e.t.TempDir()
	args := slices.Concat(e.args, flags, []string{out})
	for source, lines := range rows {
		args = append(args, "--input", source+"="+e.write("rows"+cmp.Or(filepath.Ext(e.samples[source]), ".jsonl"), strings.Join(lines, "")))
	}
	e.command(args...)
	return out
}

func (e *example) command(args ...string) string {
	out, err := exec.Command(e.flowdev, args...).CombinedOutput()
	if err != nil {
		e.t.Fatalf("flowdev %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (e *example) write(name, text string) string {
	path := filepath.Join(e.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		e.t.Fatal(err)
	}
	return path
}

// stamps are the parts of a dead letter that depend on where a run is cut: its message's id, and when that was written.
var stamps = regexp.MustCompile(`"message_id":"[^"]*"|"\$timestamp":\d+`)

// sinkRows returns in order what the runs of these folders wrote to sinks. A sorted table counts as the last run left it.
func sinkRows(t *testing.T, folders ...string) (rows []string) {
	for i, folder := range folders {
		files, _ := filepath.Glob(filepath.Join(folder, "*.jsonl"))
		for _, file := range files {
			if _, err := os.Stat(filepath.Join(folder, "tables", filepath.Base(file))); err == nil && i < len(folders)-1 {
				continue
			}
			for _, line := range readLines(t, file) {
				rows = append(rows, filepath.Base(file)+": "+stamps.ReplaceAllString(line, ""))
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func readLines(t *testing.T, file string) (lines []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	return lines
}
