package lock_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// golden has every part that the code can give to a lock.
var golden = flow.Bundle(flow.FromQueue[order]("orders"), flow.ToTable("bills", "user"), flow.Transform("bill", func(job *flow.Job) error {
	flow.KeyBy[string](job, "party")
	flow.NewInput[order](job, "orders").KeyBy("user").OnMessage(func(*flow.Context, order) error { return nil })
	flow.NewOutput[order](job, "bills")
	flow.NewState(job, "v2", from[[]byte, tree[sumWasTotal[map[string]time.Time]]]("v1")).ShapedBy("unit", "cent")
	state[total[int64]]("/totals")(job)
	timer("retry", flow.WallClock)(job)
	retired("remind")(job)
	return nil
}))

func goldenText(t testing.TB) string {
	text, err := os.ReadFile("testdata/version1.lock")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1StillFitsItsCode(t *testing.T) {
	stored := parse(t, goldenText(t))
	verdict := lock.Judge(stored, &parse(t, textOf(t, "{}", golden)).Lock, lock.Options{})
	if verdict.Findings != nil || verdict.Next.Text() != goldenText(t) {
		t.Errorf("%v\n%s", verdict.Findings, verdict.Next.Text())
	}
}

func TestTheLockIsTheSameInEveryEnvironment(t *testing.T) {
	const config = `{cluster_url = other; path = "//home/other/p"; vanilla = {enable = %true; pool = other};
		spec = {computations = {read_orders = {source_streams = {queue = {parameters = {queue_path = "//q"; partition_filter = [[0; 2]]}}}}}};
		dynamic_spec = {computations = {bill = {parameters = {desired_partition_count = 7}}}}}`
	if got, want := textOf(t, config, golden), textOf(t, "{}", golden); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestASettingKeepsItsSecret(t *testing.T) {
	t.Setenv("PARTNER_TOKEN", "t0ps3cr3t")
	text := textOf(t, "{}", bill(func(job *flow.Job) {
		flow.NewState[int64](job, "s").ShapedBy("salt", "t0ps3cr3t").ShapedBy("password", "s3cr3t-too").ShapedBy("url", "https://u:s3cr3t@h/")
	}))
	if strings.Contains(text, "s3cr3t") {
		t.Error(text)
	}
}

func TestALockAsEditorsSaveItReadsTheSame(t *testing.T) {
	text := goldenText(t)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), wide} {
		if got := parse(t, saved).Text(); got != text {
			t.Errorf("%.20q reads as\n%s", saved, got)
		}
	}
}

func TestADamagedLockIsRefusedAtItsPlace(t *testing.T) {
	text := goldenText(t)
	edit := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	for damaged, want := range map[string]string{
		"":                 "p.lock:1:1: the lock cannot be read",
		"{}":               "it lacks its version",
		"[]":               "the lock cannot be read",
		text[:len(text)/2]: "the lock cannot be read",
		edit("    computations", "<<<<<<< HEAD\n    computations"): "p.lock:3:1: the lock cannot be read",
		edit("version = 1", "version = 2; more = 1"):               "p.lock:2:15: the lock has version 2, which needs a newer",
		edit("states", "state"):                                    `unknown key "computations/bill/state"; did you mean "states"?`,
		edit("was =", "wos ="):                                     `unknown key "wos"`,
		edit("inputs = [orders]", "inputs = 1"):                    "p.lock:5:22: the lock cannot be read: computations/bill/inputs",
	} {
		if _, refusal := lock.Parse("p.lock", []byte(damaged)); refusal == nil || !strings.Contains(refusal.Error(), want) {
			t.Errorf("got %v, want %s", refusal, want)
		}
	}
}

func TestWritingKeepsALinkAndLeavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "p.lock")
	if os.WriteFile(target, nil, 0o600) != nil || os.Symlink(target, link) != nil {
		t.Fatal("cannot make the files")
	}
	for _, wantChange := range []bool{true, false} {
		if changed, err := parse(t, goldenText(t)).Write(link); changed != wantChange || err != nil {
			t.Fatal(changed, err)
		}
	}
	written, _ := os.ReadFile(target)
	if files, _ := os.ReadDir(dir); string(written) != goldenText(t) || len(files) != 2 {
		t.Errorf("%v, and the target has %q", files, written)
	}
}

func FuzzLock(f *testing.F) {
	f.Add(goldenText(f))
	sound := parse(f, goldenText(f))
	f.Fuzz(func(t *testing.T, text string) {
		stored, refusal := lock.Parse("p.lock", []byte(text))
		if refusal != nil {
			return
		}
		if again := parse(t, stored.Text()); again.Text() != stored.Text() {
			t.Errorf("%s reads as %s", stored.Text(), again.Text())
		}
		lock.Judge(stored, &sound.Lock, lock.Options{Paused: true})
		lock.Judge(sound, &stored.Lock, lock.Options{Paused: true})
	})
}
