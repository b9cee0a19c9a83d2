package examples_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/spec"
)

func TestEveryVersionOfFlowGivesTheSameRows(t *testing.T) {
	eachExample(t, func(t *testing.T, e *example, rows map[string][]string, _ *rand.Rand) {
		want := sinkRows(t, e.run(rows, "--out"))
		for _, version := range spec.FlowVersions() {
			e.command(slices.Concat([]string{"check"}, e.args[1:], []string{"--flow-version", version})...)
			if got := sinkRows(t, e.run(rows, "--flow-version", version, "--out")); !slices.Equal(got, want) {
				t.Errorf("Flow %s gives:\n%s\nand the default gives:\n%s", version, strings.Join(got, ""), strings.Join(want, ""))
			}
		}
	})
}
