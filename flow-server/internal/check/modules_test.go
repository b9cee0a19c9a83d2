package check_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// picky is a module that refuses a config with the word "bad" and the variable BAD, and reads the file that a variable names.
var picky = driver.Module{Name: "picky", Check: func(launch driver.Launch) (verdict driver.Verdict) {
	if strings.Contains(string(launch.Config), "bad") {
		verdict.ConfigErr = errors.New("a bad setting")
	}
	if launch.Env["BAD"] != "" {
		verdict.EnvErr = errors.New("a bad variable")
	}
	verdict.Needs.Files = map[string]string{"picky.file": launch.Env["FILE"]}
	return verdict
}}

// expectErrors checks the ledger with a picky module, and wants one error for each text.
func expectErrors(t *testing.T, config string, want ...string) {
	t.Helper()
	findings := check.Run(parse(t, config), check.Options{}, append([]flow.Component{picky}, ledger...)).Findings
	if len(findings) != len(want) {
		t.Fatalf("want %q, got %q", want, findings)
	}
	for i, f := range findings {
		if f.Severity != finding.Error || !strings.Contains(f.Message, want[i]) {
			t.Errorf("want an error with %q, got %q", want[i], f)
		}
	}
}

func withCompanion(settings, more string) string {
	return strings.Replace(deployment(more), "pool =", fmt.Sprintf("node_config = {companion = %s}; pool =", settings), 1)
}

func withEnv(variables string) string {
	return at("spec.resources.CompanionManager.parameters.entrypoint.env", "{"+variables+"}")
}

func TestWhatWouldStopTheCompanion(t *testing.T) {
	expectErrors(t, withCompanion("{companion_process_count = 1; port = 0; newer = 1}", withEnv(`GOMEMLIMIT = "900MiB"; YT_FLOW_MODE = Worker`)))
	expectErrors(t, withCompanion("{companion_process_count = 4; monitoring_port = 70000}", ""), "must be 0 or 1", "monitoring_port is 70000")
	expectErrors(t, withCompanion("{port = many}", ""), "port")
	expectErrors(t, withCompanion("5", ""), "companion must be a map")
	expectErrors(t, deployment(withEnv(`GOMEMLIMIT = "2G"; YT_FLOW_MODE = Controller`)), "GOMEMLIMIT", "only in the mode Worker")
	expectErrors(t, withCompanion("{picky = bad}", withEnv("BAD = yes")), "picky would not start: node_config.companion: a bad setting", "entrypoint.env: a bad variable")
	expectErrors(t, deployment(withEnv(`FILE = "ca.pem"`)), `would not ship "ca.pem"`)
	expectErrors(t, deployment(at("spec.computations.settle.parameters.function_ids", "[f]")), "does not support function_ids")
}

func TestKeysOfANewerFlow(t *testing.T) {
	const wayRound = "abort_on_specs_parseability_error = %false"
	for _, path := range []string{
		"spec.computations.settle.parameters.shard_affinity",
		"dynamic_spec.computations.settle.parameters.shard_affinity",
		"dynamic_spec.computations.settle.min_rows_per_batch",
		"dynamic_spec.job_tracker.job_thread",
	} {
		expectErrors(t, deployment(at(path, "1")), wayRound)
		findings := check.Run(parse(t, deployment(wayRound+";"+at(path, "1"))), check.Options{}, ledger).Findings
		if len(findings) != 1 || finding.HasErrors(findings) {
			t.Errorf("%s, with the way round: %q", path, findings)
		}
	}
	expectErrors(t, edit(t, deployment(""), "pool =", "titel = x; pool ="), wayRound)
}

func TestDerivedRefusalsComeTogether(t *testing.T) {
	config := withCompanion("{companion_process_count = 4}", at("dynamic_spec.job_tracker.job_threads", "many")+";\n"+withEnv("BAD = yes"))
	expectErrors(t, config, "must be 0 or 1", "job_threads cannot be", "a bad variable")
}
