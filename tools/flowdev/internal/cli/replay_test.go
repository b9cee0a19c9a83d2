package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const fixedVariable = "FLOWDEV_TEST_FIXED"

// flaky is the computation of testdata/flaky. It fails until its bug is fixed and it has its token.
func flaky(job *flow.Job) error {
	type word struct {
		Text string `yson:"text"`
	}
	var settings struct {
		Token string `yson:"token"`
	}
	seen, last := flow.NewState[int64](job, "seen"), flow.NewState[[]byte](job, "last")
	out := flow.NewOutput[word](job, "checked")
	later := flow.NewTimer(job, "later").OnFire(func(*flow.Context, time.Time) error { return nil })
	flow.NewInput[word](job).OnMessage(func(ctx *flow.Context, in word) error {
		switch {
		case settings.Token != "sesame":
			return errors.New("the token is wrong")
		case *seen.Mutate(ctx) == 1 && os.Getenv(fixedVariable) == "":
			return errors.New("the bug")
		}
		*seen.Mutate(ctx)++
		last.Set(ctx, []byte{0xff, byte(*seen.Mutate(ctx))})
		out.Emit(ctx, in, flow.WithEventTime(time.Unix(60, 0)))
		later.Set(ctx, time.Unix(4_000_000_000, 0))
		return nil
	})
	return job.Parameters(&settings)
}

func TestReplayShowsTheErrorAndAfterAFixTheResult(t *testing.T) {
	const dir = "testdata/flaky"
	self, err := os.Executable()
	check(t, err)
	folder := t.TempDir()
	config := edited(t, dir, "CAPTURES", folder)
	flowdev(t, "run", dir, "--config", config, "--input", tempFile(t, "words.txt", "thé", "thé"), "--", self).ends(1, "the bug", "is captured", `flowdev: computation "flaky": message`)
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	if check(t, err); len(files) != 1 {
		t.Fatalf("captured %q", files)
	}

	flowdev(t, "replay", files[0], dir, "--", self).ends(1, `a batch of "flaky" failed at`, `the replay failed: computation "flaky"`, "the bug").prints()
	t.Setenv(fixedVariable, "1")
	flowdev(t, "replay", files[0], "--", self).ends(1, `"spec.parameters.token" of "flaky" masked`, "the token is wrong")
	fixed := flowdev(t, "replay", files[0], "--config", config, "--", self).ends(0, "messages: 1, timers: 1, state changes: 2")
	sameLines(t, regexp.MustCompile(`from ".*`).ReplaceAllString(fixed.stdout, "from ID"),
		`emit "checked": {"text": "thé"} at 1970-01-01T00:01:00Z from ID`,
		`timer "later": due 2096-10-02T07:06:40Z from ID`,
		`state "seen" of {"text": "thé"}: 1 -> 2`,
		`state "last" of {"text": "thé"}: "\xff\x01" -> "\xff\x02"`)

	flowdev(t, "replay", files[0], dir).ends(1, "holds no Go files")
	flowdev(t, "replay", files[0], "--config", "absent.yson", "--", self).ends(1, "absent.yson")
}

func TestReplayRefusesWhatIsNoCapture(t *testing.T) {
	flowdev(t, "replay").ends(2, "name the file")
	flowdev(t, "replay", "a", "b", "c").ends(2, "a command goes after --")
	flowdev(t, "replay", "absent.capture").ends(1, "absent.capture", "no such file")
	flowdev(t, "replay", tempFile(t, "a.capture", "flowgo capture 7", "")).ends(1, "a.capture", "format version 7")
}
