// Package examples_test takes the built examples as far towards a cluster as they go without one.
package examples_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-test/worker"
)

// sandboxVariable makes the test binary stand in for flow_server, and names the folder of its one job.
const sandboxVariable = "STAND_IN_SANDBOX"

// scratch is a folder for what the tests share.
var scratch string

func TestMain(m *testing.M) {
	if sandbox := os.Getenv(sandboxVariable); sandbox != "" {
		if err := standIn(os.Args[1:], sandbox); err != nil {
			log.Fatal("flow_server: ", err)
		}
		return
	}
	var err error
	if scratch, err = os.MkdirTemp("", "examples"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	if err := buildOnce(filepath.Join(scratch, "builds")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// buildOnce has flowdev build each program only once. The script in that folder says how.
func buildOnce(notes string) error {
	folder, err := filepath.Abs("../tools/flowdev/testdata/buildonce")
	os.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	os.Setenv("BUILD_ONCE_NOTES", notes)
	return err
}

// standIn does what flow_server and a vanilla job do between them, from nothing but the config.
// The lines of its stdin, as JSON, are the rows of the queue, and sinks write to its stdout.
func standIn(args []string, sandbox string) error {
	if len(args) != 2 || args[0] != "--config" {
		return fmt.Errorf("the arguments are %q", args)
	}
	config, err := spec.Load(args[1])
	if err != nil {
		return err
	}
	if findings := spec.Check(config, spec.CheckOptions{}); len(findings) > 0 {
		return fmt.Errorf("the config has the findings %v", findings)
	}
	var task struct {
		Ports int               `yson:"port_count"`
		Files map[string]string `yson:"local_files"`
	}
	if _, err := config.Root.Get("vanilla", "worker").Decode(&task); err != nil || task.Ports < 4 {
		return errors.Join(err, fmt.Errorf("the worker has %d ports", task.Ports))
	}
	for name, local := range task.Files {
		if err := os.Symlink(local, filepath.Join(sandbox, name)); err != nil {
			return err
		}
	}
	entrypoint := config.Resources[spec.ManagerAlias].Process
	// A provisioned queue has the columns of the stream that it is read into.
	queues := map[string]*table.Schema{}
	for stream, schema := range config.Streams {
		queues["read_"+stream+"/queue"] = schema
	}
	w, err := worker.New(config, worker.Options{
		Sources:   queues,
		Companion: &worker.Process{Command: append([]string{entrypoint.Executable}, entrypoint.Args...), Dir: sandbox, Stderr: os.Stderr},
		OnSink: func(sink *worker.Sink, row []byte) error {
			_, err := fmt.Println(sink.Name, table.FormatRow(row))
			return err
		},
	})
	if err != nil {
		return err
	}
	return errors.Join(feed(w), w.Close(context.Background()))
}

func feed(w *worker.Worker) error {
	queue := w.Sources()[0]
	for lines := json.NewDecoder(os.Stdin); lines.More(); {
		var row map[string]any
		if err := lines.Decode(&row); err != nil {
			return err
		}
		data, err := queue.Schema.Encode(row)
		if err != nil {
			return err
		}
		if err := w.Push(queue.Name, 0, worker.Row{Data: data}); err != nil {
			return err
		}
	}
	_, err := w.Finish(context.Background())
	return err
}

func TestExamplesAreDeployable(t *testing.T) {
	configs, _ := filepath.Glob("*/pipeline.yson")
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", bin)
	for _, path := range configs {
		build.Args = append(build.Args, "./"+filepath.Dir(path))
	}
	if output, err := build.CombinedOutput(); err != nil || len(configs) == 0 {
		t.Fatalf("building for %q: %v\n%s", configs, err, output)
	}

	for _, path := range configs {
		t.Run(filepath.Dir(path), func(t *testing.T) {
			if config, err := spec.Load(path); err != nil || !config.Vanilla {
				t.Errorf("vanilla is not enabled (%v)", err)
			}
			program := filepath.Join(bin, filepath.Dir(path))
			output, err := exec.CommandContext(t.Context(), program, "--config", path, "--check", "--json").CombinedOutput()
			if err != nil || !strings.HasPrefix(string(output), `{"findings":[]`) {
				t.Errorf("%v: %s", err, output)
			}
			provision(t, program, path)
		})
	}
	t.Run("kubernetes", func(t *testing.T) { kubernetes(t, filepath.Join(bin, "wordcount")) })
	t.Run("launch", func(t *testing.T) { launch(t, filepath.Join(bin, "deadletter")) })
}

// provision wants a script that sh can read, and that creates all that the example needs.
func provision(t *testing.T, program, config string) {
	script, err := exec.CommandContext(t.Context(), program, "--config", config, "--provision").Output()
	if err != nil || !bytes.Contains(script, []byte("\n    register '")) || bytes.Contains(script, []byte("\n    expect '")) {
		t.Fatalf("%v\n%s", err, script)
	}
	sh := exec.CommandContext(t.Context(), "sh", "-n")
	sh.Stdin = bytes.NewReader(script)
	if output, err := sh.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

// nodeConfig matches a node config among the manifests.
var nodeConfig = regexp.MustCompile(`(?s)(\w+)\.yson: \|\n(.*?\n    }\n)`)

// kubernetes checks what a validator of manifests cannot: the YSON in them and beside them.
func kubernetes(t *testing.T, program string) {
	const folder = "../deploy/kubernetes/"
	manifests, err := os.ReadFile(folder + "nodes.yaml")
	if err != nil {
		t.Skip("this module is not in a checkout of the repository")
	}
	printed, err := exec.CommandContext(t.Context(), program, "--config", "wordcount/pipeline.yson", "--config", folder+"overlay.yson", "--print-config").Output()
	if err != nil {
		t.Fatal(err)
	}
	config, err := spec.Parse("printed", printed)
	if err != nil || config.Vanilla || config.Resources[spec.ManagerAlias].Process.Executable != "/app/pipeline/pipeline" {
		t.Errorf("%v\n%s", err, printed)
	}

	nodes := map[string]*yson.Node{}
	for _, match := range nodeConfig.FindAllSubmatch(manifests, -1) {
		if nodes[string(match[1])], err = yson.Parse(match[2]); err != nil {
			t.Fatalf("%s: %v", match[1], err)
		}
	}
	if nodes["worker"].Get("companion", "port") == nil {
		t.Fatalf("the worker's config gives its companion no port: %v", nodes)
	}
	nodes["worker"].Delete("companion")
	if !nodes["worker"].Equal(nodes["controller"]) {
		t.Errorf("the node configs disagree: %v", nodes)
	}
}

// launch deploys a config that names no schema, no entrypoint and no file, so the launcher must supply all three.
func launch(t *testing.T, program string) {
	if runtime.GOOS != "linux" {
		t.Skip("the launcher ships only Linux binaries")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, "--config", "deadletter/pipeline.yson", "--flow-bin", self)
	cmd.Env, cmd.Stderr = append(os.Environ(), sandboxVariable+"="+t.TempDir()), &stderr
	cmd.Stdin = strings.NewReader(`{"customer": "c1", "cents": "1200"} {"customer": "c1", "cents": "800"}`)
	output, err := cmd.Output()
	if want := "bill/accounts [\"c1\";1;1200]\nbill/accounts [\"c1\";2;2000]\n"; err != nil || string(output) != want {
		t.Errorf("%v\n%s\ngot:\n%swant:\n%s", err, &stderr, output, want)
	}
}
