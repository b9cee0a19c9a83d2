package cli_test

import (
	"strings"
	"testing"
)

func TestProvisionFollowsTheOverlay(t *testing.T) {
	staging := tempFile(t, "staging.yson", `{cluster_url = test; path = "//staging/p"}`)
	script := flowdev(t, "provision", wordcount, "--config", wordcount+"/pipeline.yson", "--config", staging).ends(0).stdout
	if !strings.HasPrefix(script, "#!/bin/sh\n") || !strings.Contains(script, "{name=count; type=int64}") {
		t.Errorf("the script is:\n%s", script)
	}
	if all, moved := strings.Count(script, "\n    at '"), strings.Count(script, "\n    at 'test' '//staging/"); all < 4 || moved != all {
		t.Errorf("%d of %d objects are in staging", moved, all)
	}
	flowdev(t, "provision", wordcount, "--config", tempFile(t, "nowhere.yson", "{}")).ends(1, "cluster_url is missing").prints()
}
