package worker_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// TestMain makes the test binary a companion when a worker starts it.
func TestMain(m *testing.M) {
	if os.Getenv("YT_FLOW_MODE") != "Worker" {
		goleak.VerifyTestMain(m)
	}
	if os.Getenv("LABELLER") != "" {
		server.Main(labeller)
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	config := node(os.Getenv("YT_FLOW_COMPANION_CONFIG"))
	fmt.Println(os.Getenv("GREETING"), os.Getenv("YT_FLOW_COMPANION_CONFIG"))
	companion := &fake{handle: func(c *call) {
		if echo(c); keyText(c.key(0)) == "poison" {
			fmt.Fprintln(os.Stderr, "out of luck")
			syscall.Exit(3)
		}
	}}
	must(companion.listen(fmt.Sprint("127.0.0.1:", config.Get("port").Int)))
	for range stop {
		if os.Getenv("DEAF") == "" {
			fmt.Println("goodbye")
			syscall.Exit(0) // os.Exit would linger for the race detector
		}
	}
}

func self() []string { return []string{must(os.Executable())} }

func TestProcessEnvironmentAndStop(t *testing.T) {
	var output bytes.Buffer
	var monitoring int
	process := &worker.Process{Command: self(), Stdout: &output, Stderr: &output, OnStart: func(_, _, port int) { monitoring = port }}
	config := must(spec.Parse("pipeline.yson", []byte(shorthand.Replace(`{path="//home/demo";
		vanilla={node_config={companion={port=1;http_poller_threads=2}}};
		spec={streams={in={schema=$ROW};out={schema=$ROW}};computations={`+swiftMap+`};resources={CompanionManager={
			resource_class_name="NYT::NFlow::NCompanion::TCompanionManager";parameters={entrypoint={env={GREETING=hello}}}}}}}`))))
	w := must(worker.New(config, worker.Options{Companion: process}))
	must(w.Run(t.Context(), input("in", event("a", 1))))
	equal(t, w.Close(t.Context()), nil)

	first, last, _ := strings.Cut(output.String(), "\n")
	greeting, text, _ := strings.Cut(first, " ")
	sent := must(yson.Parse([]byte(text)))
	equal(t, []string{greeting, sent.Get("pipeline_path").Text, last}, []string{"hello", "//home/demo", "goodbye\n"})
	equal(t, []int64{sent.Get("monitoring_port").Int, sent.Get("http_poller_threads").Int}, []int64{int64(monitoring), 2})
}

func TestProcessHealsUntilItKeepsDying(t *testing.T) {
	var pids []int
	r := pipeline{computations: swiftMap}.start(t, &worker.Process{Command: self(), OnStart: func(pid, _, _ int) { pids = append(pids, pid) }})
	r.send("in", event("a", 1))
	r.ok(syscall.Kill(pids[0], syscall.SIGKILL))
	r.send("in", event("a", 2))
	r.ok(r.Restart(t.Context()))
	r.send("in", event("a", 3))
	equal(t, r.rows("out"), `["a";1] ["a";2] ["a";3]`)
	equal(t, len(pids), 3)

	r.ok(r.Push("in", 0, event("poison", 4)))
	fails(t, r.Settle(t.Context()), "died 3 times in a row", "exit status 3", "out of luck")
}

func TestProcessThatDoesNotStart(t *testing.T) {
	for want, command := range map[string][]string{
		"exited before it listened (exit status 2); its last output:\nbad flag": {"sh", "-c", "echo bad flag >&2; exit 2"},
		"no such file": {t.TempDir() + "/missing"},
		"no command":   nil,
	} {
		fails(t, pipeline{computations: swiftMap}.start(t, &worker.Process{Command: command}).Start(t.Context()), "start the companion", want)
	}
}

func TestProcessLeavesNoChild(t *testing.T) {
	// The child holds a pipe open for as long as it lives.
	pipe := t.TempDir() + "/alive"
	equal(t, syscall.Mkfifo(pipe, 0o600), nil)
	ended := make(chan error)
	go func() {
		_, err := os.ReadFile(pipe)
		ended <- err
	}()
	process := &worker.Process{Command: []string{"sh", "-c", `trap "" TERM; sleep 600 >"$1" & exec "$0"`, self()[0], pipe}, Env: []string{"DEAF=1"}}
	must(process.Start(t.Context(), worker.Launch{}))
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, process.Stop(expired), nil)
	equal(t, <-ended, nil)
}
