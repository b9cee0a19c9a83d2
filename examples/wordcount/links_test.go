package main

import (
	"os/exec"
	"strings"
	"testing"
)

// This program lists no optional module, so it must not pay for one.
func TestLinksNoOptionalModule(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(output), "/flow-server/server\n") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for _, linked := range strings.Fields(string(output)) {
		for _, optional := range []string{"/flow-http/", "/flow-otel/", "/flow-test/", "go.opentelemetry.io/", "go.uber.org/"} {
			if strings.Contains(linked, optional) {
				t.Errorf("%s is linked", linked)
			}
		}
	}
}
