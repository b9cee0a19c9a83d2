package folder

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var (
	monday  = map[string]string{"a.jsonl": "monday", "gone.jsonl": "monday", "state/s.jsonl": "monday", "timers/t.jsonl": "monday"}
	tuesday = map[string]string{"a.jsonl": "tuesday", "new.jsonl": "tuesday", "state/s.jsonl": "tuesday", "tables/t.jsonl": "tuesday"}
)

// The test binary is also a process that saves Tuesday's files, and is killed after some steps of that.
func TestMain(m *testing.M) {
	if left, err := strconv.Atoi(os.Getenv("KILL_AFTER")); err == nil {
		afterStep = func() {
			left--
			if left == 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
		if err := save(os.Args[1], tuesday); err != nil {
			panic(err)
		}
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}

func save(dir string, files map[string]string) error {
	f, err := New(dir, nil, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	for name, text := range files {
		out, err := f.Create(name)
		if err != nil {
			return err
		}
		_, _ = io.WriteString(out, text)
	}
	return f.Commit(json.RawMessage("{}"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree returns all that lies under a folder. A folder's contents are "/".
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		found[name] = "/"
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			found[name] = string(text)
		}
		return err
	}))
	return found
}

// saved returns a new folder with the files in its subfolder "out", and some of the user's beside them.
func saved(t *testing.T, files map[string]string, users ...string) string {
	t.Helper()
	parent := t.TempDir()
	check(t, save(filepath.Join(parent, "out"), files))
	for _, name := range users {
		path := filepath.Join(parent, "out", name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte("mine"), 0o600))
	}
	return parent
}

func TestKillAtEveryStepLeavesTheOldOrTheNew(t *testing.T) {
	for _, users := range [][]string{nil, {"notes.txt", "state/mine.jsonl"}, {"notes.txt", "state/mine.jsonl", "timers/mine/x"}} {
		before, after := tree(t, saved(t, monday, users...)), tree(t, saved(t, tuesday, users...))
		exchanges := runtime.GOOS == "linux" && !slices.Contains(users, "timers/mine/x")
		var olds, news int
		for steps, finished := 1, false; !finished; steps++ {
			parent := saved(t, monday, users...)
			out := filepath.Join(parent, "out")
			cmd := exec.Command(os.Args[0], out)
			cmd.Env = append(os.Environ(), fmt.Sprint("KILL_AFTER=", steps))
			output, err := cmd.CombinedOutput()
			finished = err == nil
			if !finished && !strings.Contains(err.Error(), "killed") {
				t.Fatalf("%v: %s", err, output)
			}

			// An exchange is whole even for those who look before any repair.
			visible := tree(t, parent)
			maps.DeleteFunc(visible, func(name, _ string) bool { return !finished && strings.Contains(name, ".flowdev-") })
			if (finished || exchanges) && !maps.Equal(visible, before) && !maps.Equal(visible, after) {
				t.Fatalf("after %d steps the folder shows %q", steps, visible)
			}
			release, err := Hold(out)
			check(t, err)
			release()
			switch got := tree(t, parent); {
			case maps.Equal(got, after):
				news++
			case maps.Equal(got, before) && news == 0 && !finished:
				olds++
			default:
				t.Fatalf("after %d steps and a repair the folder holds %q", steps, got)
			}
		}
		if olds < 5 || news < 5 {
			t.Errorf("%d kills left the old files and %d the new ones; want many of each", olds, news)
		}
	}
}

func TestRunsThatSaveAtOnceDoNotMix(t *testing.T) {
	for _, users := range [][]string{nil, {"notes.txt"}} {
		parent := saved(t, monday, users...)
		var runs sync.WaitGroup
		for _, files := range []map[string]string{monday, tuesday, monday, tuesday} {
			runs.Go(func() {
				for range 5 {
					if err := save(filepath.Join(parent, "out"), files); err != nil {
						t.Error(err)
					}
				}
			})
		}
		runs.Wait()
		if got := tree(t, parent); !maps.Equal(got, tree(t, saved(t, monday, users...))) && !maps.Equal(got, tree(t, saved(t, tuesday, users...))) {
			t.Errorf("the folder holds %q", got)
		}
	}
}

func TestLinkPermissionsAndCurrentFolderStay(t *testing.T) {
	parent := saved(t, monday)
	out, link := filepath.Join(parent, "out"), filepath.Join(parent, "link")
	check(t, os.Symlink("out", link))
	modes := map[string]fs.FileMode{out: 0o710, filepath.Join(out, "a.jsonl"): 0o604}
	for path, mode := range modes {
		check(t, os.Chmod(path, mode))
	}
	check(t, save(link, tuesday))
	for path, mode := range modes {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != mode || tree(t, out)["a.jsonl"] != "tuesday" {
			t.Errorf("%s: got %v, %v", path, info, err)
		}
	}

	t.Chdir(out)
	check(t, save(".", monday))
	if got := tree(t, "."); got["a.jsonl"] != "monday" {
		t.Errorf("the current folder holds %q", got)
	}
}

func TestManifestThatIsNotOursStopsEverything(t *testing.T) {
	for text, want := range map[string]string{
		`{"editor":"vi"}`:                          "flowdev did not write it",
		`{"$flowdev_folder":2,"fil`:                "damaged",
		`{"$flowdev_folder":3,"files":{}}`:         "version 3",
		`{"$flowdev_folder":2,"files":["../x"]}`:   "not the name of a file in the folder",
		`{"$flowdev_folder":2,"files":["link/x"]}`: "not a folder",
	} {
		parent := saved(t, monday, "../x")
		check(t, os.Symlink("..", filepath.Join(parent, "out", "link")))
		check(t, os.WriteFile(filepath.Join(parent, "out", ManifestName), []byte(text), 0o600))
		before := tree(t, parent)
		if err := save(filepath.Join(parent, "out"), tuesday); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
		if got := tree(t, parent); !maps.Equal(got, before) {
			t.Errorf("%s: the folder holds %q", text, got)
		}
	}
}

func TestScratchFileIsCopiedWhereItCannotBeLinked(t *testing.T) {
	dir := t.TempDir()
	file, err := os.CreateTemp(dir, "")
	check(t, err)
	defer file.Close()
	check(t, os.Remove(file.Name()))
	_, err = file.WriteString("rows")
	check(t, err)
	check(t, nameScratch(file, filepath.Join(dir, "a")))
	if got := tree(t, dir); len(got) != 2 || got["a"] != "rows" {
		t.Errorf("got %q", got)
	}
}

func TestAFileOfTheUsersStaysTheSameFile(t *testing.T) {
	parent := saved(t, monday, "log.txt", "timers/mine.txt")
	out := filepath.Join(parent, "out")
	check(t, os.Symlink("log.txt", filepath.Join(out, "link")))
	log, err := os.OpenFile(filepath.Join(out, "log.txt"), os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer log.Close()
	check(t, save(out, tuesday))
	_, err = log.WriteString(" still")
	check(t, err)

	want := tree(t, saved(t, tuesday, "timers/mine.txt"))
	want["out/log.txt"], want["out/link"] = "mine still", "mine still"
	if got := tree(t, parent); !maps.Equal(got, want) {
		t.Errorf("the folder holds %q", got)
	}
}
