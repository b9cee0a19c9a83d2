package worker_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// inProcess is a companion served by this process.
type inProcess struct {
	components []flow.Component
	server     *server.Server
}

func (c *inProcess) Start(context.Context, worker.Launch) (string, error) {
	s, err := server.New(server.Config{}, c.components...)
	if err != nil {
		return "", err
	}
	c.server = s
	go func() { _ = s.Serve() }()
	return s.Addr(), nil
}

func (c *inProcess) Kill() error                    { return c.Stop(context.Background()) }
func (c *inProcess) Stop(ctx context.Context) error { return c.server.Shutdown(ctx) }

type Word struct {
	Word string `yson:"word"`
}

// remind repeats a word an hour after its event time.
func remind(job *flow.Job) error {
	key := flow.NewKey[Word](job)
	later := flow.NewTimer(job, "later")
	reminders := flow.NewOutput[Word](job, "reminders")
	flow.NewInput[Word](job, "words").OnMessage(func(ctx *flow.Context, _ Word) error {
		later.Set(ctx, ctx.EventTime().Add(time.Hour))
		return nil
	})
	later.OnFire(func(ctx *flow.Context, _ time.Time) error {
		reminders.Emit(ctx, key.Get(ctx))
		return nil
	})
	return nil
}

const reminderConfig = `{spec = {
	streams = {words = {schema = [{name = word; type = string}]}; reminders = {schema = [{name = word; type = string}]}};
	computations = {remind = {
		computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation";
		group_by_schema = [{name = hash; type = uint64; required = %true; expression = "farm_hash(word)"}; {name = word; type = string}];
		input_stream_ids = [words];
		output_stream_ids = [reminders];
		timer_streams = {later = {}};
	}};
}}`

func Example() {
	ctx := context.Background()
	config, err := spec.Parse("pipeline.yson", []byte(reminderConfig))
	if err != nil {
		log.Fatal(err)
	}
	companion := &inProcess{components: []flow.Component{flow.Transform("remind", remind)}}

	w, err := worker.New(config, worker.Options{
		Companion: companion,
		OnMessage: func(m worker.Message) error {
			fmt.Println(m.Stream, table.FormatRow(m.Payload), m.SystemTime)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close(ctx)

	data, err := w.Schema("words").Encode(Word{"tea"})
	if err == nil {
		err = w.Push("words", 0, worker.Row{Data: data})
	}
	if err == nil {
		_, err = w.Finish(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output: reminders ["tea"] 2025-01-01 01:00:00 +0000 UTC
}

func ExampleProcess() {
	companion := &worker.Process{Command: []string{"sh", "-c", "echo no module named flow >&2; exit 1"}}
	_, err := companion.Start(context.Background(), worker.Launch{})
	fmt.Println(err)
	// Output:
	// sh exited before it listened (exit status 1); its last output:
	// no module named flow
}
