// Command types turns purchases into receipts. It shows the Go types of YTsaurus's richer columns.
package main

import (
	"github.com/flowgo/flowgo/examples/types/receipts"
	"github.com/flowgo/flowgo/flow-server/server"
)

func main() {
	server.Main(receipts.Pipeline)
}
