// Command fx masks banned words in comments. It shows a companion inside an uber-go/fx application:
// providers contribute components to a value group, and the server starts and stops with the rest.
package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/flowgo/flowgo/examples/fx/moderate"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
)

// pipeline is the application's graph, without the server.
var pipeline = fx.Module("pipeline", fx.Provide(
	moderate.NewLibrary,
	asComponent(moderate.NewFilterClass),
	asComponent(moderate.NewPipeline),
	fx.Annotate(flow.Bundle, fx.ParamTags(`group:"flow"`)),
))

// asComponent adds a provider's result to the companion.
func asComponent(provider any) any { return fx.Annotate(provider, fx.ResultTags(`group:"flow"`)) }

func main() {
	config, err := server.ConfigFromEnv()
	role := fx.Options(fx.Supply(config), fx.Invoke(serve))
	if errors.Is(err, server.ErrNoWorker) {
		// Outside a worker, the program checks or launches the pipeline and exits, so no OnStart hook runs.
		role = fx.Invoke(func(all flow.Component) { os.Exit(server.Launch(os.Args[1:], all)) })
	} else if err != nil {
		log.Fatal(err)
	}
	// The server may take 30 s to drain and unload.
	app := fx.New(pipeline, role, fx.StopTimeout(40*time.Second), fx.WithLogger(errorsOnly))
	app.Run()
}

// serve runs the server between the application's start and stop. It depends on every component,
// so it starts after the singletons that they use, and stops before them.
func serve(lifecycle fx.Lifecycle, shutdowner fx.Shutdowner, config server.Config, all flow.Component) {
	var companion *server.Server
	lifecycle.Append(fx.Hook{
		OnStart: func(context.Context) (err error) {
			if companion, err = server.New(config, all); err != nil {
				return err
			}
			go func() {
				if err := companion.Serve(); err != nil {
					slog.Error("the companion stopped serving", "error", err)
					_ = shutdowner.Shutdown(fx.ExitCode(1)) // It fails only if a stop is under way.
				}
			}()
			return nil
		},
		OnStop: func(ctx context.Context) error { return companion.Shutdown(ctx) },
	})
}

// errorsOnly keeps fx from narrating each of the worker's restarts of the companion.
func errorsOnly() fxevent.Logger {
	logger := &fxevent.SlogLogger{Logger: slog.Default()}
	logger.UseLogLevel(slog.LevelDebug)
	return logger
}
