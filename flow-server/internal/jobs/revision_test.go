package jobs_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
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
