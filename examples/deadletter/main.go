// Command deadletter sums orders by customer, and sets aside those that it cannot take.
package main

import (
	"github.com/flowgo/flowgo/examples/deadletter/orders"
	"github.com/flowgo/flowgo/flow-server/server"
)

func main() {
	server.Main(orders.Pipeline)
}
