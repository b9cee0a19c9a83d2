// Command flowdev starts, checks, draws and runs YTsaurus Flow pipelines without a cluster.
package main

import (
	"context"
	"os"

	"github.com/flowgo/flowgo/tools/flowdev/internal/cli"
	"github.com/flowgo/flowgo/tools/flowdev/internal/run"
)

func main() {
	run.TuneProcess()
	os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
