package server_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
)

var forward = flow.Transform("forward", func(job *flow.Job) error {
	out := flow.NewOutput[flow.Row](job, "out")
	flow.NewInput[flow.Row](job).OnMessage(func(ctx *flow.Context, row flow.Row) error {
		out.Emit(ctx, row)
		return nil
	})
	return nil
})

func ExampleMain() {
	server.Main(forward)
}

func ExampleWithLogger() {
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	server.Main(forward, server.WithLogger(logger))
}

func ExampleOption() {
	server.Main(forward, server.Option(func(config *server.Config) {
		config.NoGCPacing = true
	}))
}

func ExampleNew() {
	// Inside a worker, the config comes from server.ConfigFromEnv.
	s, err := server.New(server.Config{}, forward)
	if err != nil {
		log.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- s.Serve() }()
	fmt.Println(s.Shutdown(context.Background()), <-served)
	// Output: <nil> <nil>
}
