package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryExampleHasACurrentLock(t *testing.T) {
	t.Parallel()
	configs, _ := filepath.Glob(filepath.Join(wordcount, "../*/pipeline.yson"))
	if len(configs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, config := range configs {
		contents(t, filepath.Dir(config), "pipeline.lock")
		if r := flowdev(t, "check", filepath.Dir(config)).ends(0); strings.Contains(r.stdout, "pipeline.lock") {
			t.Error(r.stdout)
		}
	}
}

func TestChangesToWordCountThatLoseStateAreRefused(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		edits       []string
		consequence string
	}{
		"name": {[]string{`"seen"`, `"counts"`}, "every key starts empty"},
		"type": {[]string{"NewState[int64]", "NewState[int8]", "in.Word, *n", "in.Word, int64(*n)"}, "would fail their batches or be misread"},
		"key": {
			[]string{"type Word struct {", "type Word struct {\nLanguage string", "Word{word}", "Word{Word: word}", `KeyBy[string](job, "word")`, "KeyBy[Word](job)"},
			`every key's state ["seen"] is orphaned`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOfWordCount(t, test.edits...)
			locked := contents(t, dir, "pipeline.lock")
			r := flowdev(t, "check", dir).ends(1, "1 error")
			if !strings.Contains(r.stdout, test.consequence) {
				t.Fatalf("got %s", r.stdout)
			}
			launch := exec.Command("go", "run", ".", "--config", "pipeline.yson", "--flow-bin", "/usr/bin/true")
			launch.Dir = dir
			if out, err := launch.CombinedOutput(); err == nil || !strings.Contains(string(out), test.consequence) {
				t.Errorf("the launcher ends with %v: %s", err, out)
			}
			flowdev(t, "lock", dir).ends(1, test.consequence, "the lock was not written")
			flowdev(t, "provision", dir).ends(0)
			if contents(t, dir, "pipeline.lock") != locked {
				t.Fatal("the lock has changed")
			}
			change := regexp.MustCompile(`flowdev lock --accept (\S+)`).FindStringSubmatch(r.stdout)[1]
			flowdev(t, "lock", dir, "--accept", change).ends(0)
			flowdev(t, "check", dir).ends(0, "no errors, no warnings")
		})
	}
}

// copyOfWordCount returns a project of its own, in whose business code each odd text is replaced with the one after it.
func copyOfWordCount(t *testing.T, edits ...string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(wordcount)))
	const module = "module github.com/flowgo/flowgo/examples/wordcount\n\ngo 1.26.0\n"
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(module), 0o600))
	writeWorkspace(t, dir)
	code := filepath.Join(dir, "wordcount", "wordcount.go")
	check(t, os.WriteFile(code, []byte(strings.NewReplacer(edits...).Replace(contents(t, code))), 0o600))
	return dir
}
