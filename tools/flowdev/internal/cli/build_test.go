package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/spec"
)

// goSources returns at least size bytes of real text: the standard library's source.
func goSources(t testing.TB, size int) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check(t, err)
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", "*", "*.go"))
	check(t, err)
	var text strings.Builder
	for _, path := range paths {
		if text.WriteString(contents(t, path)); text.Len() >= size {
			return text.String()
		}
	}
	t.Fatalf("Go's sources have only %d bytes", text.Len())
	return ""
}

func TestWordCountAgreesWithAnIndependentCount(t *testing.T) {
	t.Parallel()
	text := goSources(t, 3<<20)
	want := map[string]int{}
	for _, word := range strings.Fields(text) {
		want[word]++
	}
	for _, list := range regexp.MustCompile(`\bwords = \[([^]]*)\]`).FindAllStringSubmatch(contents(t, wordcount, "pipeline.yson"), -1) {
		for _, stopWord := range regexp.MustCompile(`\w+`).FindAllString(list[1], -1) {
			delete(want, stopWord)
		}
	}

	out := t.TempDir()
	// The real command, which unlike this binary is not slowed by the race detector.
	run := exec.Command("go", "run", "../..", "run", wordcount, "--input", "lines="+tempFile(t, "sources.txt", text), "--out", out)
	if messages, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, messages)
	}
	got := map[string]int{}
	for line := range strings.Lines(contents(t, out, "count.totals.jsonl")) {
		// Each word's totals come in order. They are keyed by their spelling in JSON, to decode each word once.
		word, count, _ := strings.Cut(strings.TrimPrefix(line, `{"word":`), `,"count":`)
		if got[word]++; count != strconv.Itoa(got[word])+"}\n" {
			t.Fatalf("total number %d of a word is %s", got[word], line)
		}
	}
	decoded := map[string]int{}
	for spelled, count := range got {
		var word string
		check(t, json.Unmarshal([]byte(spelled), &word))
		decoded[word] = count
	}
	if !maps.Equal(decoded, want) {
		t.Errorf("the counts differ: got %d words, want %d", len(decoded), len(want))
	}
}

func TestPrintedConfigOfWordCountStandsAlone(t *testing.T) {
	if short := contents(t, wordcount, "pipeline.yson"); strings.Count(short, "\n") > 20 || strings.Contains(short, "NYT::") {
		t.Errorf("the config is not short:\n%s", short)
	}
	printed := tempFile(t, "printed.yson", flowdev(t, "config", wordcount).ends(0).stdout)
	flowdev(t, "check", "--config", printed).ends(0, "no errors, no warnings (checked without the code)").prints()

	rows := flowdev(t, "run", wordcount).ends(0).stdout
	if strings.Count(rows, "\n") != 18 || !strings.Contains(rows, `{"word":"stream","count":3}`) {
		t.Errorf("the short config gives:\n%s", rows)
	}
	if again := flowdev(t, "run", wordcount, "--config", printed).ends(0).stdout; again != rows {
		t.Errorf("the printed config gives:\n%swant:\n%s", again, rows)
	}
}

// The file stands for state that was saved when word count had a full config. Never change it.
func TestWordCountContinuesFromStateOfItsFullConfig(t *testing.T) {
	flowdev(t, "run", wordcount, "--table", "testdata/count.seen.jsonl", "--input", tempFile(t, "lines.txt", "the stream")).
		ends(0).prints(`{"word":"stream","count":4}`)
}

func TestCheckComparesTheConfigWithTheCode(t *testing.T) {
	flowdev(t, "check", full).ends(0, "no errors, no warnings").prints()
	flowdev(t, "run", full, "--input", tempFile(t, "lines.txt", "rose rose")).ends(0).prints(`{"word":"rose","count":1}`, `{"word":"rose","count":2}`)

	config := edited(t, full, "internal_states = [seen]", "internal_states = [sen]")
	flowdev(t, "check", "--config", config).ends(0, "without the code")
	flowdev(t, "run", full, "--config", config).ends(1, `"seen"`, "nothing was run").prints()
	var report spec.Report
	check(t, json.Unmarshal([]byte(flowdev(t, "check", full, "--config", config, "--json").ends(1).stdout), &report))
	if len(report.Findings) == 0 || report.Findings[0].File != config || !strings.Contains(report.Findings[0].Message, `"seen"`) {
		t.Errorf("got %v", report.Findings)
	}
}

func TestCheckOfTheConfigAlone(t *testing.T) {
	for _, c := range []struct {
		old, replacement string
		status           int
		finding          string
	}{
		{"[seen]", "[seen,]", 1, `pipeline.yson:\d+:\d+: .*no commas`},
		{"input_stream_ids = [words]", "input_stream_ids = [wrods]", 1, `pipeline.yson:\d+:\d+: .*"wrods"`},
		{"TSyncQueueSink", "TOurOwnSink", 0, `pipeline.yson:\d+:\d+: warning: .*TOurOwnSink`},
	} {
		r := flowdev(t, "check", "--config", edited(t, full, c.old, c.replacement)).ends(c.status)
		if !regexp.MustCompile(c.finding).MatchString(r.stdout) {
			t.Errorf("%s gives:\n%s", c.replacement, r.stdout)
		}
	}
}

func TestBuildErrorsAreShown(t *testing.T) {
	dir := filepath.Dir(tempFile(t, "main.go", "package main", "func main() { missing() }"))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module broken\n"), 0o600))
	flowdev(t, "run", dir, "--config", shop+"/pipeline.yson").ends(1, "undefined: missing")
}

// writeWorkspace joins a folder to this repository's modules. That stands in for go mod tidy, which needs the network.
// The modules that the project does not import keep the dependencies at the versions that are already compiled.
func writeWorkspace(t *testing.T, dir string) {
	root, err := filepath.Abs("../../../..")
	check(t, err)
	work := "go 1.26.0\nuse .\n"
	for _, module := range []string{"flow-core", "flow-http", "flow-otel", "flow-server", "flow-test", "proto", "tools"} {
		work += fmt.Sprintf("use %q\n", filepath.Join(root, module))
	}
	check(t, os.WriteFile(filepath.Join(dir, "go.work"), []byte(work), 0o600))
}

func TestNewProjectPassesItsTestsAndRuns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my project")
	flowdev(t, "new", dir).ends(0)
	expectRelativeReplaces(t, dir, contents(t, dir, "go.mod"), `replace \S+ => "?([^"\n]+)`)
	writeWorkspace(t, dir)
	test := exec.Command("go", "test", "-vet=off", "./...")
	test.Dir = dir
	if out, err := test.CombinedOutput(); err != nil {
		t.Errorf("go test: %v\n%s", err, out)
	}
	flowdev(t, "lock", dir).ends(0).prints(filepath.Join(dir, "pipeline.lock") + " is up to date")
	if r := flowdev(t, "run", dir).ends(0); !strings.Contains(r.stdout, `{"page":"/home","views":3}`) || strings.Contains(r.stderr, "warning") {
		t.Errorf("got:\n%s%s", r.stdout, r.stderr)
	}
}

// expectRelativeReplaces checks that the paths which a pattern finds lead from a module's root to flowgo's modules.
func expectRelativeReplaces(t *testing.T, root, text, pattern string) {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		t.Errorf("nothing is replaced in:\n%s", text)
	}
	for _, match := range matches {
		if !strings.HasPrefix(match[1], "../") || !strings.Contains(contents(t, root, match[1], "go.mod"), "/flowgo/"+filepath.Base(match[1])+"\n") {
			t.Errorf("got %s", match[0])
		}
	}
}

func TestNewUsesTheModuleAndOverwritesNothing(t *testing.T) {
	const module = "module example.org/ours\n"
	root := filepath.Dir(tempFile(t, "go.mod", module))
	dir := filepath.Join(root, "flows", "a")
	steps := flowdev(t, "new", dir).ends(0).stdout
	expectRelativeReplaces(t, root, steps, `-replace '?[^=]+=([^'\n]+?)'?(?: \\)?\n`)
	if main := contents(t, dir, "main.go"); !strings.Contains(main, `"example.org/ours/flows/a/views"`) || contents(t, root, "go.mod") != module {
		t.Errorf("main.go is:\n%s", main)
	}

	mine := tempFile(t, "pipeline.yson", "mine")
	flowdev(t, "new", filepath.Dir(mine)).ends(1, "nothing was written", mine)
	if entries, _ := os.ReadDir(filepath.Dir(mine)); len(entries) != 1 || contents(t, mine) != "mine" {
		t.Errorf("the folder holds %v", entries)
	}
}
