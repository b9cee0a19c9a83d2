package launch_test

import (
	"strings"
	"testing"
)

func TestFlowVersionStaysWithTheLauncher(t *testing.T) {
	prepare(t, "cluster_url = c;", "cluster_url = c; flow_version = main; abort_on_unrecognized_options = %true;")
	refused(t, 2, deploy+" --flow-version 0.4", "must be one of 2026-08, 0.3.0, main")
	local, _ := run(t, 0, "--config pipeline.yson --print-config --local --flow-version 2026-08")
	holds(t, local, `flow_version = "2026-08"`)
	run(t, 0, deploy)
	if handed := content("handed"); handed == "" || strings.Contains(handed, "flow_version") {
		t.Errorf("flow_server got:\n%s", handed)
	}
}
