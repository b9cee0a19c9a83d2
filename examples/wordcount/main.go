// Command wordcount keeps a running total of each word in a queue of text lines.
package main

import (
	"github.com/flowgo/flowgo/examples/wordcount/wordcount"
	"github.com/flowgo/flowgo/flow-server/server"
)

func main() {
	server.Main(wordcount.Pipeline)
}
