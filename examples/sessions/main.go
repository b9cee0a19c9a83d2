// Command sessions joins two streams in event time. It shows state, timers, watermarks and late data.
package main

import (
	"github.com/flowgo/flowgo/examples/sessions/sessions"
	"github.com/flowgo/flowgo/flow-server/server"
)

func main() {
	server.Main(sessions.Pipeline)
}
