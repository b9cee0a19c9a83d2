package launch_test

import (
	"os"
	"strings"
	"testing"
)

// editLock makes the lock one that other code has written.
func editLock(t *testing.T, old, replacement string) string {
	t.Helper()
	holds(t, content("pipeline.lock"), old)
	text := strings.Replace(content("pipeline.lock"), old, replacement, 1)
	write(t, "pipeline.lock", text, 0o600)
	return text
}

func TestOnlyALaunchWritesTheLock(t *testing.T) {
	prepare(t)
	for _, mode := range []string{"--validate-only", "--print-config", "--check", "--provision"} {
		run(t, 0, deploy+" "+mode)
		if content("pipeline.lock") != "" {
			t.Fatalf("%s wrote the lock", mode)
		}
	}
	script(t, "cp pipeline.lock seen")
	_, stderr := run(t, 0, deploy)
	holds(t, stderr, "wrote pipeline.lock")
	holds(t, content("seen"), "read = {")
	if _, stderr := run(t, 0, deploy); strings.Contains(stderr, "lock") || strings.Contains(content("pipeline.lock"), secret) {
		t.Errorf("%s\n%s", stderr, content("pipeline.lock"))
	}
}

func TestALaunchThatLosesStateWaitsToBeAccepted(t *testing.T) {
	prepare(t)
	stdout, _ := run(t, 0, "--config pipeline.yson --lock")
	holds(t, stdout, "wrote pipeline.lock")
	locked := editLock(t, "sources = [in];", "sources = [in]; states = {seen = {type = int64}};")
	for _, line := range []string{deploy, deploy + " --validate-only", deploy + " --print-config", deploy + " --lock", deploy + " --accept drop-state/read/sene"} {
		refused(t, 1, line, `state "seen" is gone, which orphans its values`)
	}
	run(t, 0, deploy+" --provision")
	run(t, 0, deploy+" --check --local")
	run(t, 0, deploy+" --check --accept drop-state/read/seen")
	if content("pipeline.lock") != locked {
		t.Fatal("the lock has changed")
	}
	run(t, 0, deploy+" --accept drop-state/read/seen")
	holds(t, content("pipeline.lock"), `dropped = {"read/seen" = int64}`)
	run(t, 0, deploy)
}

func TestASafeChangePassesAndIsLocked(t *testing.T) {
	prepare(t)
	run(t, 0, deploy)
	want := content("pipeline.lock")
	editLock(t, "{word = string}", "{word = string; count = int64}")
	stdout, _ := run(t, 0, "--config pipeline.yson --check")
	holds(t, stdout, "pipeline.lock:1:1: warning: the code has changed safely")
	run(t, 0, deploy)
	if got := content("pipeline.lock"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAFailedDrainDoesNotClearTheWayForAPause(t *testing.T) {
	prepare(t)
	run(t, 0, "--config pipeline.yson --lock")
	editLock(t, "{word = string}", "{word = string; count = int64}")
	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "0")
	refused(t, 1, deploy, `stream "words" changes in the columns ["count"]`)

	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "1")
	script(t, "exit 3")
	run(t, 3, deploy)
	script(t, recorder)
	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "0")
	refused(t, 1, deploy, "changes to stream words that no launch is known to have deployed")

	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "1")
	run(t, 0, deploy)
	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "0")
	run(t, 0, deploy)
}

func TestLockingAChangeDoesNotClearTheWayForAPause(t *testing.T) {
	prepare(t)
	run(t, 0, "--config pipeline.yson --lock")
	editLock(t, "{word = string}", "{word = string; count = int64}")
	run(t, 0, "--config pipeline.yson --lock")
	if stdout, _ := run(t, 0, "--config pipeline.yson --check"); stdout != "" {
		t.Errorf("the check finds %s", stdout)
	}
	t.Setenv("YT_FLOW_GRACEFUL_UPDATE", "0")
	refused(t, 1, deploy, "changes to stream words that no launch is known to have deployed")
}

func TestALaunchSaysWhenItCannotWriteTheLock(t *testing.T) {
	prepare(t)
	// Not even root can make the temporary file for a name this long.
	config := strings.Repeat("p", 250) + ".yson"
	if err := os.Rename("pipeline.yson", config); err != nil {
		t.Fatal(err)
	}
	_, stderr := run(t, 0, strings.Replace(deploy, "pipeline.yson", config, 1))
	holds(t, stderr, "cannot be written, so the next launch is not held against this one")
	holds(t, content("args"), "--config")
	_, stderr = run(t, 1, "--lock --config "+config)
	holds(t, stderr, "the lock was not written")
}

func TestADamagedLockStopsALaunch(t *testing.T) {
	prepare(t)
	write(t, "pipeline.lock", "", 0o600)
	refused(t, 1, deploy, "pipeline.lock:1:1: the lock cannot be read")
}

func TestAConfigWithoutALockIsHeldAgainstTheOneBesideIt(t *testing.T) {
	prepare(t)
	run(t, 0, "--config pipeline.yson --lock")
	locked := editLock(t, "sources = [in];", "sources = [in]; states = {seen = {type = int64}};")
	write(t, "staging.yson", content("pipeline.yson"), 0o600)
	write(t, "another.lock", "{version = 1; computations = {other = {states = {s = {type = int64}}}}}", 0o600)
	write(t, "cargo.lock", "# not YSON", 0o600)
	staging := strings.Replace(deploy, "pipeline.yson", "staging.yson", 1)
	refused(t, 1, staging, `pipeline.lock:`)

	if err := os.Rename("pipeline.lock", "full.lock"); err != nil {
		t.Fatal(err)
	}
	refused(t, 1, staging, `state "seen" is gone`)
	run(t, 0, staging+" --accept drop-state/read/seen")
	run(t, 0, staging)
	if content("full.lock") != locked {
		t.Error("the other config's lock has changed")
	}

	if err := os.Remove("full.lock"); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove("staging.lock"); err != nil {
		t.Fatal(err)
	}
	run(t, 0, staging)
}
