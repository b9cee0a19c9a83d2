//go:build soak

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestSoakFilesPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	endless := func(name, start string) string {
		path := tempFile(t, name, start+strings.Repeat("x", 100<<20))
		check(t, os.Truncate(path, 1<<36))
		return path
	}
	var columns []string
	for i := range 40_000 {
		columns = append(columns, fmt.Sprintf(`{"c%d":1}`, i))
	}
	run := func(file string) []string { return []string{"run", copier, "--input", file} }
	for _, c := range []struct {
		args []string
		want string
	}{
		{run(endless("row.jsonl", `{"data":"`)), "80 MiB"},
		{run(endless("row.yson", `{data="`)), "limit of 83886080 bytes"},
		{run(endless("row.txt", "")), "80 MiB"},
		{run(endless("row.dsv", "data=")), "80 MiB"},
		{run(endless("row.csv", "data\n\"")), "32 MiB"},
		{run(tempFile(t, "deep.jsonl", `{"data":`+strings.Repeat("[", 4<<20))), "255"},
		{run(tempFile(t, "deep.yson", `{data=`+strings.Repeat("[", 4<<20))), "255"},
		{run(tempFile(t, "wide.jsonl", columns...)), "32768"},
		{[]string{"replay", endless("huge.capture", "flowgo capture 1\n")}, "64 MiB"},
	} {
		cmd := exec.Command("/bin/sh", append([]string{"-c", `ulimit -d 524288 && ulimit -t 10 && exec "$@"`, "sh", self}, c.args...)...)
		cmd.Env = append(os.Environ(), asFlowdev+"=1")
		start := time.Now()
		out, err := cmd.CombinedOutput()
		t.Logf("%4d ms  %.300s", time.Since(start).Milliseconds(), strings.TrimSpace(string(out)))
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), c.want) {
			t.Errorf("want a refusal with %q, got: %v", c.want, err)
		}
	}
}
