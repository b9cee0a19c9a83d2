package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/spec"
)

func TestTheManualsConfigIsDeployable(t *testing.T) {
	page, err := os.ReadFile("../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "```yson\n")
	text, _, _ = strings.Cut(text, "```")
	config, err := spec.Parse("config.md", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range spec.Check(config, spec.CheckOptions{}) {
		t.Error(finding)
	}
}
