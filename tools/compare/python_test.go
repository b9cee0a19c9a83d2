//go:build interop && linux

package main

import "testing"

func TestThePythonSDKGivesTheSameAnswers(t *testing.T) {
	runOnce(t, options{python: "../../bin/.venv/bin/python"}, "2")
}
