package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/replay"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// watcher notes what each of its hooks is given.
type watcher struct{ seen *[]string }

func (w *watcher) Load(ctx context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	return w.Reconfigure(ctx, rc)
}

func (w *watcher) Reconfigure(_ context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	note := fmt.Sprint(rc.Dependencies())
	if r := rc.Revision; r != nil {
		note += fmt.Sprint(" ", r.ID, " ", r.Active == nil)
		if r.Preparing != nil {
			note += " " + r.Preparing.Files["rates"].Locator.Get("object_path").Text
		}
	}
	*w.seen = append(*w.seen, note)
	return nil
}

func (*watcher) Unload(context.Context) error { return nil }

func TestHooksGetTheRevisionAndTheDependencies(t *testing.T) {
	var seen []string
	c := start(t, greeters, flow.ResourceClass("Watcher", func() *watcher { return &watcher{&seen} }))
	c.must("ResourceExecute", initRequest("g", 0), &pb.ResourceExecuteResponse{})
	for generation, revision := range []string{
		"{revision_id=7;future=1}",
		`{revision_id=8;preparing_file_snapshot={id=1;file_providers={rates={object_id=a;locator={object_path="//rates"}}}}}`,
		"#",
	} {
		request, response := initRequest("w", 0), &pb.ResourceExecuteResponse{}
		request.Argument = fmt.Appendf(nil, `{incarnation_id="0-0-0-2";configuration_generation=%d;resource_revision=%s;dynamic_spec={};
			spec={parameters={companion_resource_class=Watcher}};dependencies=[{resource_id=g;alias=greeter;incarnation_id="0-0-0-1"}]}`, generation, revision)
		c.must("ResourceExecute", request, response)
		if response.Error != nil {
			t.Fatal(response.Error)
		}
	}
	if want := []string{"[greeter] 7 true", "[greeter] 8 true //rates", "[greeter]"}; !slices.Equal(seen, want) {
		t.Errorf("%q", seen)
	}
}

// running is a companion that is started already.
type running struct{ *server.Server }

func (r running) Start(context.Context, worker.Launch) (string, error) { return r.Addr(), nil }
func (running) Kill() error                                            { return nil }
func (running) Stop(context.Context) error                             { return nil }

func TestReplayGivesAResourceItsCapturedRevision(t *testing.T) {
	var seen []string
	dir, broken := t.TempDir(), errors.New("broken")
	code := flow.Bundle(flow.ResourceClass("Watcher", func() *watcher { return &watcher{&seen} }),
		flow.Transform("c", each(func(*flow.Context, row, *flow.Output[row]) error { return broken })))
	c := startWith(t, server.Config{CaptureDir: dir, Logger: slog.New(slog.DiscardHandler)}, code)
	request := initRequest("w", 0)
	request.Argument = []byte(`{incarnation_id="0-0-0-1";dynamic_spec={};spec={parameters={companion_resource_class=Watcher}};
		resource_revision={revision_id=8;preparing_file_snapshot={file_providers={rates={locator={object_path="s3://ann:hunter2@files/rates"}}}}}}`)
	c.must("ResourceExecute", request, &pb.ResourceExecuteResponse{})
	c.refuses((&plan{Resources: []*pb.ResourceReference{reference("w", "w", 0)}}).batch().messages("a"), "broken")

	fresh := must(server.New(server.Config{Logger: slog.New(slog.DiscardHandler)}, code))
	go fresh.Serve() //nolint:errcheck // Shutdown ends it.
	_, err := replay.Run(t.Context(), must(capture.Read(filesIn(t, dir, 1)[0])), running{fresh}, nil, false)
	want := []string{"[] 8 true s3://ann:hunter2@files/rates", "[] 8 true s3://ann:xxxxx@files/rates"}
	if stopErr := fresh.Shutdown(t.Context()); stopErr != nil || !strings.Contains(fmt.Sprint(err), "broken") || !slices.Equal(seen, want) {
		t.Errorf("%q, %v, %v", seen, err, stopErr)
	}
}
