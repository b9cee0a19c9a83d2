// Command reference is a companion that uses each feature of the SDK once. Conformance checks and
// benchmarks drive it from outside, with specs of their own, so it has no pipeline.yson.
package main

import (
	"github.com/flowgo/flowgo/examples/reference/reference"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
	"github.com/flowgo/flowgo/flow-server/server"
)

func main() {
	server.Main(reference.Words, reference.Events, reference.Commands, reference.Fetch, flowhttp.Module())
}
