package jobs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// capturing starts a companion whose handler fails as each message's value says.
func capturing(t *testing.T, dir string) (*companion, logLines) {
	var attempts atomic.Int64
	log := make(logLines, 1000)
	config := server.Config{CaptureDir: dir, Raw: []byte(`{cluster_url="hunter2"}`), Logger: slog.New(slog.NewTextHandler(log, nil))}
	return startWith(t, config, greeters, flow.Transform("c", each(func(ctx *flow.Context, in row, _ *flow.Output[row]) error {
		switch in.V {
		case "bad":
			return errors.New("refused")
		case "varying":
			return fmt.Errorf("attempt %d", attempts.Add(1))
		case "slow":
			log <- "waiting"
			<-ctx.Done()
			return errors.New("hides the cause")
		}
		return nil
	}))), log
}

func (l logLines) await(text string) {
	for !strings.Contains(<-l, text) {
	}
}

func filesIn(t *testing.T, dir string, want int) []string {
	t.Helper()
	files := must(filepath.Glob(filepath.Join(dir, "*")))
	if len(files) != want {
		t.Fatalf("want %d files, got %q", want, files)
	}
	return files
}

func TestCaptureHoldsTheBatchAndItsSpecsButNoSecret(t *testing.T) {
	t.Setenv("YT_TOKEN", "hunter2")
	dir := filepath.Join(t.TempDir(), "new", "folder")
	c, log := capturing(t, dir)
	c.initResource("base", 0)
	c.initResource("unrelated", 0)
	top := initRequest("top", 0)
	top.Argument = []byte(`{incarnation_id="0-0-0-1";dependencies=[{resource_id=base;incarnation_id="0-0-0-1";alias=below}];
		spec={parameters={companion_resource_class=Greeter;db={Password=hunter2;port=5};mirrors=["pg://u01:hunter2@db/x"];token_file="/t";max_tokens=9}};
		dynamic_spec={parameters={credentials={user=hunter2}}}}`)
	c.must("ResourceExecute", top, &pb.ResourceExecuteResponse{})
	p := &plan{
		Spec: "processing_function_parameters={apiKey=hunter2}", Dynamic: "parameters={limit=3}",
		Resources: []*pb.ResourceReference{reference("top", "g", 0)},
	}
	b := p.batch().messages("a", "b=bad").state("s", "a", "1")
	c.refuses(b, "refused")

	file := filesIn(t, dir, 1)[0]
	log.await(file)
	if data := must(os.ReadFile(file)); bytes.Contains(data, []byte("hunter2")) {
		t.Errorf("a secret is in %q", data)
	}
	saved, request := must(capture.Read(file)), &pb.ProcessBatchRequest{}
	if err := proto.Unmarshal(saved.Request, request); err != nil || !proto.Equal(request, b.bare().ProcessBatchRequest) {
		t.Errorf("saved %v, %v", request, err)
	}
	got := []string{must(os.Stat(dir)).Mode().String(), must(os.Stat(file)).Mode().String(), fmt.Sprint(len(saved.Streams))}
	for _, unit := range saved.Units() {
		got = append(got, fmt.Sprint(unit.ID, unit.Uses, unit.Masked))
	}
	got = append(got, string(must(yson.Marshal(saved.Computation.DynamicSpec))), string(must(yson.Marshal(saved.Resources[1].Spec))))
	want := []string{
		"drwx------", "-rw-------", "4",
		"cmap[g:top] [[spec processing_function_parameters apiKey]]",
		"basemap[] []",
		"topmap[below:base] [[spec parameters db Password] [spec parameters mirrors] [dynamic_spec parameters credentials]]",
		showValue([]byte("{parameters={limit=3}}")),
		showValue([]byte(`{parameters={companion_resource_class=Greeter;db={Password=xxxxx;port=5};mirrors=["pg://u01:xxxxx@db/x"];token_file="/t";max_tokens=9}}`)),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	// The store compares a repeated init with the spec that it has, so masking must not reach that.
	response := &pb.ResourceExecuteResponse{}
	if c.must("ResourceExecute", top, response); response.GetStatus() != pb.ResourceStatus_RESOURCE_STATUS_OK {
		t.Error(response)
	}
}

func TestRepeatsAreCapturedOnceEvenAcrossProcesses(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		c, _ := capturing(t, dir)
		c.refuses((&plan{}).batch().messages("a=bad"))
		c.refuses((&plan{}).batch().messages("a=bad", "later"))
		c.refuses((&plan{}).batch().messages("b=varying"))
		c.refuses((&plan{}).batch().messages("b=varying"))
	}
	filesIn(t, dir, 2)
}

func TestCapturesAreBoundedInNumber(t *testing.T) {
	dir := t.TempDir()
	c, log := capturing(t, dir)
	for i := range 35 {
		c.refuses((&plan{}).batch().messages(fmt.Sprint(i, "=bad")), "refused")
	}
	log.await("delete some to make room")
	if err := os.Remove(filesIn(t, dir, 32)[0]); err != nil {
		t.Fatal(err)
	}
	c.refuses((&plan{}).batch().messages("another=bad"))
	filesIn(t, dir, 32)
}

func TestCapturesAreBoundedInSize(t *testing.T) {
	dir := t.TempDir()
	c, log := capturing(t, dir)
	old := filepath.Join(dir, "old.capture")
	if err := errors.Join(os.WriteFile(old, nil, 0o600), os.Truncate(old, 256<<20-300)); err != nil {
		t.Fatal(err)
	}
	c.refuses((&plan{}).batch().messages("a=bad"))
	log.await("delete some to make room")
	filesIn(t, dir, 1)
}

func TestOnlyFailuresAreCaptured(t *testing.T) {
	dir := t.TempDir()
	c, log := capturing(t, dir)
	c.expect((&plan{}).batch().messages("a"))
	c.expect((&plan{}).batch().bare().messages("a=bad"), "STATUS_JOB_NOT_FOUND")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		log.await("waiting")
		cancel()
	}()
	if c.call(ctx, "ProcessBatch", (&plan{}).batch().messages("a=slow").ProcessBatchRequest, &pb.ProcessBatchResponse{}) == nil {
		t.Fatal("the batch was not cancelled")
	}
	log.await("batch failed")
	filesIn(t, dir, 0)
}

func TestHalfWrittenCaptureIsReplacedAndNotFollowed(t *testing.T) {
	dir, other := t.TempDir(), filepath.Join(t.TempDir(), "other")
	if err := errors.Join(os.WriteFile(other, nil, 0o600), os.Symlink(other, filepath.Join(dir, ".capture.partial"))); err != nil {
		t.Fatal(err)
	}
	c, _ := capturing(t, dir)
	c.refuses((&plan{}).batch().messages("a=bad"))
	if must(capture.Read(filesIn(t, dir, 1)[0])); must(os.Stat(other)).Size() > 0 {
		t.Error("the capture went through the link")
	}
}

func TestUnusableFolderLeavesTheBatchItsOwnError(t *testing.T) {
	c, log := capturing(t, os.DevNull)
	c.refuses((&plan{}).batch().messages("a=bad"), "refused")
	log.await("not captured")
}
