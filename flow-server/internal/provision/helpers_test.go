package provision_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/provision"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var systemTables = strings.Fields(`input_messages compact_input_messages compact_output_messages compact_partition_output_messages
	states partition_states key_visitor_states timers flow_state flow_state_obsolete flow_control partition_transactions controller_logs`)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reads[T any](job *flow.Job, streams ...string) {
	flow.NewInput[T](job, streams...).OnMessage(func(*flow.Context, T) error { return nil })
}

func checked(t *testing.T, config string, code ...flow.Component) check.Report {
	t.Helper()
	root, err := yson.Parse([]byte(config))
	must(t, err)
	report := check.Run(spec.FromNode("pipeline.yson", root), check.Options{}, code)
	if finding.HasErrors(report.Findings) {
		t.Fatalf("%q", report.Findings)
	}
	return report
}

// site is a script and the clusters that it runs against.
type site struct {
	*world
	t      *testing.T
	script []byte
}

func newSite(t *testing.T, config string, code ...flow.Component) *site {
	t.Helper()
	script, err := provision.Script(checked(t, config, code...))
	must(t, err)
	return &site{t: t, script: script, world: &world{Nodes: map[string]*yson.Node{}, Failures: map[string][]string{}, SystemTables: systemTables}}
}

func (s *site) has(key, attributes string) *site {
	s.t.Helper()
	must(s.t, s.put(key, attributes))
	return s
}

// withoutPipeline drops the script's step for the pipeline's own node. Mounting its system tables is much of a run's time.
func (s *site) withoutPipeline() *site {
	s.script = bytes.Replace(s.script, []byte("\n    pipeline\n"), []byte("\n"), 1)
	return s
}

// run pipes the script into sh, wants this status, and returns the lines of its stderr. Its sleep does not wait.
func (s *site) run(status int) []string {
	s.t.Helper()
	bin, work := s.t.TempDir(), s.t.TempDir()
	self, err := os.Executable()
	must(s.t, err)
	must(s.t, os.Symlink(self, filepath.Join(bin, "yt")))
	succeed, err := exec.LookPath("true")
	must(s.t, err)
	must(s.t, os.Symlink(succeed, filepath.Join(bin, "sleep")))
	file := filepath.Join(bin, "world")
	s.Changes = nil
	must(s.t, s.save(file))

	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), "sh")
	cmd.Dir, cmd.Stdin, cmd.Stderr = work, bytes.NewReader(s.script), &stderr
	// The race detector would otherwise wait a second at the end of each command.
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), worldVariable+"="+file, "GORACE=atexit_sleep_ms=0")
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("%v, want the status %d\n%s", err, status, &stderr)
	}
	if left, _ := os.ReadDir(work); len(left) > 0 {
		s.t.Errorf("the script has made %v", left)
	}
	s.world, err = loadWorld(file)
	must(s.t, err)
	return slices.DeleteFunc(strings.Split(stderr.String(), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "The pipeline is not ready") || strings.HasPrefix(line, "a tip")
	})
}

// says runs the script, and wants one line on stderr for each text, which it must hold.
func (s *site) says(status int, texts ...string) {
	s.t.Helper()
	if lines := s.run(status); !slices.EqualFunc(lines, texts, strings.Contains) {
		s.t.Errorf("got:\n%s\nwant:\n%s", strings.Join(lines, "\n"), strings.Join(texts, "\n"))
	}
}

// changesNothing runs the script again.
func (s *site) changesNothing(status int) {
	s.t.Helper()
	s.run(status)
	if len(s.Changes) > 0 {
		s.t.Errorf("a second run did %q", s.Changes)
	}
}

// columns describes a table, with a star for a key column, an exclamation mark for a required one, and any expression.
func (s *site) columns(key string) string {
	s.t.Helper()
	schema, err := table.SchemaFromNode(s.Nodes[key].Get("schema"))
	if err != nil {
		s.t.Fatalf("%q is not among %q: %v", key, order.Keys(s.Nodes), err)
	}
	var parts []string
	for _, c := range schema.Columns {
		text := c.Name + ":" + c.Type.Base().String()
		if c.SortOrder != "" {
			text = "*" + text
		}
		if c.Required() {
			text += "!"
		}
		if c.Expression != "" {
			text += "=" + c.Expression
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

// holds wants just these mounted tables with a schema.
func (s *site) holds(want map[string]string) {
	s.t.Helper()
	for key, columns := range want {
		if got := s.columns(key); got != columns {
			s.t.Errorf("%q has\n%q, want\n%q", key, got, columns)
		}
	}
	for key, node := range s.Nodes {
		if _, wanted := want[key]; !wanted && node.Get("schema") != nil {
			s.t.Errorf("there is also %q", key)
		}
		if state := node.Get("tablet_state"); state != nil && state.Text != "mounted" {
			s.t.Errorf("%q is %s", key, state.Text)
		}
	}
}

func (s *site) registers(want ...string) {
	s.t.Helper()
	if !slices.Equal(s.Registrations, want) {
		s.t.Errorf("registered %q, want %q", s.Registrations, want)
	}
}

// at returns an entry of a map, at the end of a path with spaces.
func at(path, value string) string {
	keys := strings.Fields(path)
	for _, key := range slices.Backward(keys[1:]) {
		value = "{" + quoted(key) + " = " + value + "}"
	}
	return quoted(keys[0]) + " = " + value + ";"
}

func quoted(text string) string { return (&yson.Node{Kind: yson.KindString, Text: text}).String() }
