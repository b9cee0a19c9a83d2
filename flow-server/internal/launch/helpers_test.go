package launch_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/launch"
)

const secret = "s3cr3t"

const pipeline = `{
  cluster_url = c; proxy_role = #; path = "//p";
  vanilla = {enable = %true; pool = p; worker = {count = 1}};
  spec = {
    computations = {read = {
      computation_class_name = "NYT::NFlow::NCompanion::TSwiftOrderedSourceCompanionComputation";
      source_streams = {in = {source_class_name = "NYT::NFlow::TQueueSource";
        parameters = {queue_path = <cluster = c> "//q"; consumer_path = "<cluster=c>//c"}}};
      output_stream_ids = [words]; sinks = {out = {sink_class_name = "NYT::NFlow::TSyncQueueSink"; input_stream_ids = [words]; parameters = {queue_path = "//out"}}};
      parameters = {token = s3cr3t; extra = [1; 1u; 1.0; %nan; "\xff\x00"; <a = 2u> #]};
      required_resource_ids = {CompanionManager = {controller = %false}};
    }};
    resources = {CompanionManager = {
      resource_class_name = "NYT::NFlow::NCompanion::TCompanionManager";
      parameters = {entrypoint = {args = ["--key=s3cr3t"]; env = {KEY = s3cr3t}}};
    }};
  };
}`

type word struct {
	Word string `yson:"word"`
}

var code = flow.Source("read", func(job *flow.Job) error {
	flow.NewOutput[word](job, "words")
	flow.NewInput[word](job).OnMessage(func(*flow.Context, word) error { return nil })
	return job.Parameters(&parameters{})
})

type parameters struct {
	Token string     `yson:"token"`
	Limit int8       `yson:"limit"`
	Extra *yson.Node `yson:"extra"`
}

func (p *parameters) Validate() error {
	if p.Limit < 0 {
		return fmt.Errorf("%q and %q allow no negative limit", p.Token, os.Getenv("PARTNER"))
	}
	return nil
}

// recorder is a flow_server that notes what it was given.
const recorder = `echo "$@" > args; cp "$2" handed; ls -ld "$2" "${2%/*}" | cut -c1-10 > modes`

// prepare makes a working folder with pipeline.yson, a Linux binary named linux, and a flow_server.
// Each odd edit is a text of the config, to be replaced with the one after it.
func prepare(t *testing.T, edits ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("YT_FLOW_BIN", "")
	text := pipeline
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the config has no %q", edits[i])
		}
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	write(t, "pipeline.yson", text, 0o600)
	write(t, "linux", elfFile(t, elf.EM_X86_64, elf.ELFOSABI_NONE, elf.PT_LOAD), 0o700)
	script(t, recorder)
}

func script(t *testing.T, body string) { write(t, "flow_server", "#!/bin/sh\n"+body+"\n", 0o700) }

func write(t *testing.T, name, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

// content returns "" for a file that does not exist.
func content(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

// elfFile returns the headers of an executable with one segment.
func elfFile(t *testing.T, machine elf.Machine, abi elf.OSABI, segment elf.ProgType) string {
	data, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1, byte(abi)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
	}, elf.Prog64{Type: uint32(segment)}})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const deploy = "--config pipeline.yson --flow-bin flow_server --ship linux"

// run wants this exit status, no secret among the messages and no temporary file left behind.
func run(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	var out, messages bytes.Buffer
	launcher := launch.Launcher{Name: "pipeline", Components: []flow.Component{code}, Stdout: &out, Stderr: &messages}
	if got := launcher.Run(strings.Fields(line)); got != status {
		t.Fatalf("%s: status %d, want %d\n%s%s", line, got, status, &out, &messages)
	}
	if strings.Contains(messages.String(), secret) || strings.Contains(out.String(), secret) && !strings.Contains(line, "print-config") {
		t.Errorf("%s shows the secret:\n%s%s", line, &out, &messages)
	}
	if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "flow_runner_*")); len(left) > 0 {
		t.Errorf("%s leaves %q", line, left)
	}
	return out.String(), messages.String()
}

// refused wants a failure with this text, before flow_server has run.
func refused(t *testing.T, status int, line, want string) {
	t.Helper()
	_, stderr := run(t, status, line)
	holds(t, stderr, want)
	if content("args") != "" {
		t.Errorf("%s ran flow_server", line)
	}
}

func holds(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}

func tree(t *testing.T, text string) *yson.Node {
	t.Helper()
	node, err := yson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return node
}
