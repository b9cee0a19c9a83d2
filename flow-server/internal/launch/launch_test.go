package launch_test

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/spec"
)

func TestOnlyAddsToTheConfig(t *testing.T) {
	prepare(t)
	_, stderr := run(t, 0, deploy)
	holds(t, stderr, `stream "words" gets the derived schema (word: optional<string>)`)
	if got := content("modes"); got != "drwx------\n-rw-------\n" {
		t.Errorf("the temporary copy has the modes\n%s", got)
	}

	handed := tree(t, content("handed"))
	if printed, _ := run(t, 0, "--config pipeline.yson --ship linux --print-config"); printed != content("handed") {
		t.Errorf("printed:\n%s\nhanded over:\n%s", printed, content("handed"))
	}
	schema, err := table.SchemaFromNode(handed.Get("spec", "streams", "words", "schema"))
	if err != nil || schema.String() != "(word: optional<string>)" {
		t.Errorf("the schema is %v, %v", schema, err)
	}
	handed.Get("spec").Delete("streams")
	linux, _ := filepath.Abs("linux")
	want := strings.NewReplacer(
		"count = 1", `count = 1; port_count = 4; local_files = {go_companion = "`+linux+`"}`,
		"entrypoint = {", `entrypoint = {executable = "./go_companion"; `,
	).Replace(pipeline)
	if !handed.Equal(tree(t, want)) {
		t.Errorf("got %v\nwant %s", handed, want)
	}
}

func TestExtendedConfigIsAFixedPoint(t *testing.T) {
	prepare(t)
	first, _ := run(t, 0, "--config pipeline.yson --ship linux --print-config")
	write(t, "pipeline.yson", "\ufeff"+strings.ReplaceAll(first, "\n", "\r\n"), 0o600)
	if second, stderr := run(t, 0, "--config pipeline.yson --ship linux --print-config"); second != first || strings.Contains(stderr, "warning") {
		t.Errorf("%s\nfirst:\n%s\nsecond:\n%s", stderr, first, second)
	}
}

func TestProvisionNeedsNothingOfALaunch(t *testing.T) {
	prepare(t, "pool = p;", "pool = p; secret_env = [NOT_SET_HERE];")
	script, stderr := run(t, 0, "--config pipeline.yson --provision")
	holds(t, script, "at 'c' '//out'\n    create ")
	if strings.Contains(stderr, "secret_env") {
		t.Error(stderr)
	}
	if stdout, _ := run(t, 0, deploy+" --provision --output script"); stdout != "" || content("script") != script || content("args") != "" {
		t.Errorf("printed %q, ran flow_server with %q, and wrote:\n%s", stdout, content("args"), content("script"))
	}

	prepare(t, `path = "//p";`, "")
	if stdout, _ := run(t, 1, "--config pipeline.yson --provision"); stdout != "" {
		t.Errorf("a config with errors gives:\n%s", stdout)
	}
}

func TestPorts(t *testing.T) {
	for given, want := range map[string]string{
		"}":                                    "4",
		"port_count = #}":                      "4",
		"port_count = 0}":                      "0",
		"port_count = 1}":                      "4",
		"port_count = 3u}":                     "4",
		"port_count = 6u}":                     "6u",
		"}; network_project = #":               "4",
		"}; network_project = n":               "#",
		"port_count = 3}; network_project = n": "4",
	} {
		t.Run(given, func(t *testing.T) {
			prepare(t, "count = 1}", "count = 1; "+given, "enable = %true", `enable = "true"`)
			run(t, 0, deploy)
			if got := tree(t, content("handed")).Get("vanilla", "worker", "port_count").String(); got != want {
				t.Errorf("port_count is %s, want %s", got, want)
			}
		})
	}
}

func TestNothingIsShippedForAnotherExecutable(t *testing.T) {
	for _, enable := range []string{"%true", "%false"} {
		prepare(t, "enable = %true", "enable = "+enable, "entrypoint = {", `entrypoint = {executable = "/app/pipeline"; `)
		refused(t, 1, deploy, "--ship has no effect")
		run(t, 0, "--config pipeline.yson --flow-bin flow_server")
		handed, given := tree(t, content("handed")), tree(t, content("pipeline.yson"))
		handed.Get("spec").Delete("streams")
		if enable == "%true" {
			given.Get("vanilla", "worker").Set("port_count", &yson.Node{Kind: yson.KindInt, Int: 4})
		}
		if !handed.Equal(given) {
			t.Errorf("got %v\nwant %v", handed, given)
		}
	}
}

func TestSpellingsAndForwardedFlags(t *testing.T) {
	prepare(t)
	run(t, 0, "-config=pipeline.yson -flow-bin flow_server --ship=linux --validate-only -skip-set-flow-core-target")
	holds(t, content("args"), "extended-pipeline.yson --validate-only --skip-set-flow-core-target\n")
	t.Setenv("YT_FLOW_BIN", "flow_server")
	run(t, 0, "--config pipeline.yson --ship linux")
	holds(t, content("args"), "extended-pipeline.yson\n")
	t.Setenv("YT_FLOW_BIN", "elsewhere")
	run(t, 0, deploy)
}

func TestWrongCommandLinesLaunchNothing(t *testing.T) {
	prepare(t)
	for line, want := range map[string]string{
		"":                                  "--flow-bin FLOW_SERVER",
		"--flow-bin flow_server":            "--config is required",
		"--config":                          "needs an argument",
		"--config pipeline.yson":            "YT_FLOW_BIN",
		deploy + " --validate_only":         `unknown flag --validate_only; did you mean "--validate-only"?`,
		deploy + " validate-only":           `unexpected argument "validate-only"`,
		deploy + " --local":                 "only with --check",
		deploy + " --check --validate-only": "only one of",
		deploy + " --provision --check":     "only one of",
		deploy + " --provision --local":     "only with --check",
		deploy + " --output file":           "only with --print-config and --provision",
	} {
		refused(t, 2, line, want)
	}
	stdout, _ := run(t, 0, deploy+" --help")
	holds(t, stdout, "--print-config")
	refused(t, 1, deploy+" --config absent.yson", "absent.yson")
	refused(t, 1, deploy+" --flow-bin sh", "PATH is not searched")
	refused(t, 1, deploy+" --flow-bin pipeline.yson", "chmod +x")
	self, _ := os.Executable()
	write(t, "linux", content(self), 0o700)
	if _, err := elf.Open(self); err == nil {
		refused(t, 1, deploy+" --flow-bin "+self, "is this program")
	}
}

func TestFaultyConfigsLaunchNothingAndKeepSecrets(t *testing.T) {
	for _, test := range [][3]string{
		{"[words]", "[wrods]", `pipeline.yson:9:7: computation "read": the code writes "words"`},
		{"token = s3cr3t;", "token = s3cr3t,", "YSON has no commas"},
		{"token = s3cr3t", `token = "s3cr3t`, "pipeline.yson:10:"},
		{"token = s3cr3t", "token = %s3cr3t", "pipeline.yson:10:"},
		{"token = s3cr3t", "token = 1s3cr3t", "pipeline.yson:10:"},
		{"token =", "tokn =", `did you mean "token"?`},
		{"token =", "limit =", "limit: expected"},
		{"{KEY = s3cr3t}", `"KEY=s3cr3t"`, "env must be a map, not a string"},
		{`["--key=s3cr3t"]`, `"--key=s3cr3t"`, "args must be a list, not a string"},
		{"pool = p", "pool = p; secret_env = [s3cr3t]", "entry 1 of secret_env"},
		{"count = 1", "count = 1; local_files = {model = absent}", `file "model": stat absent`},
		{"count = 1", `count = 1; cypress_files = {go_companion = "//f"}`, "under this name"},
	} {
		t.Run(test[2], func(t *testing.T) {
			prepare(t, test[0], test[1])
			refused(t, 1, deploy, test[2])
		})
	}
}

func TestValidationNeedsNoSecret(t *testing.T) {
	prepare(t, "pool = p", "pool = p; secret_env = [LAUNCH_TEST_KEY]")
	_, stderr := run(t, 0, deploy+" --validate-only")
	holds(t, stderr, "warning: entry 1 of secret_env")
	t.Setenv("LAUNCH_TEST_KEY", secret)
	run(t, 0, deploy)
}

func TestBinariesToShip(t *testing.T) {
	prepare(t)
	for _, foreign := range []string{"\xcf\xfa\xed\xfe a Mach-O file", "", elfFile(t, elf.EM_X86_64, elf.ELFOSABI_FREEBSD, elf.PT_LOAD)} {
		write(t, "other", foreign, 0o700)
		refused(t, 1, deploy+" --ship other", "CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build")
	}
	_, stderr := run(t, 0, deploy+" --ship other --print-config")
	holds(t, stderr, "not a Linux binary")
	refused(t, 1, deploy+" --ship absent", "no such file")
	refused(t, 1, deploy+" --ship .", "is not a file")
	write(t, "plain", content("linux"), 0o600)
	refused(t, 1, deploy+" --ship plain", "chmod +x")
	write(t, "arm", elfFile(t, elf.EM_AARCH64, elf.ELFOSABI_LINUX, elf.PT_LOAD), 0o700)
	refused(t, 1, deploy+" --flow-bin arm", "is for amd64, but flow_server is for arm64")

	write(t, "other", elfFile(t, elf.EM_X86_64, elf.ELFOSABI_NONE, elf.PT_INTERP), 0o700)
	_, stderr = run(t, 0, deploy+" --ship other")
	holds(t, stderr, "dynamically linked")
}

func TestListedCompanionIsReplacedAloud(t *testing.T) {
	prepare(t, "count = 1", "count = 1; local_files = {go_companion = stale}")
	_, stderr := run(t, 0, deploy)
	holds(t, stderr, `replaces "stale"`)
}

func TestStatusAndOutputAreFlowServers(t *testing.T) {
	prepare(t)
	script(t, "echo out; echo err >&2; exit 7")
	stdout, stderr := run(t, 7, deploy)
	if stdout != "out\n" || !strings.HasSuffix(stderr, "\nerr\n") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
	script(t, "kill -KILL $$")
	run(t, 137, deploy)
}

func TestSignalsReachFlowServer(t *testing.T) {
	prepare(t)
	for name, s := range map[string]os.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP} {
		if !signal.Ignored(s) {
			script(t, "trap 'exit 42' "+name+"; kill -"+name+" $PPID; for i in $(seq 3000); do sleep 0.01; done")
			run(t, 42, deploy)
		}
	}
}

func TestCheck(t *testing.T) {
	prepare(t, "cluster_url = c;", "")
	stdout, _ := run(t, 1, "--config pipeline.yson --check")
	holds(t, stdout, "pipeline.yson:1:1: cluster_url is missing")

	var report spec.Report
	stdout, _ = run(t, 0, "--config pipeline.yson --check --json --local")
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || len(report.Findings) > 0 || report.Streams["words"] == nil {
		t.Errorf("%v: %s", err, stdout)
	}
	write(t, "pipeline.yson", "{a = 1, b = 2}", 0o600)
	stdout, _ = run(t, 1, "--config pipeline.yson --check --json")
	holds(t, stdout, `{"findings":[{"file":"pipeline.yson","line":1,"column":7`)
}

func TestFindingsHideTheSecretsThatCodeQuotes(t *testing.T) {
	prepare(t, "token = s3cr3t;", "token = s3cr3t; limit = -1;", "pool = p;", "pool = p; secret_env = [PARTNER];")
	t.Setenv("PARTNER", "partner-1234")
	refused(t, 1, deploy, `"xxxxx" and "xxxxx" allow no negative limit`)
	run(t, 1, "--config pipeline.yson --check --json")
	refused(t, 2, deploy+" pg://app:s3cr3t@db", "pg://app:xxxxx@db")
}
