package jobs_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// outlets is a companion with every place that a secret could leave it by.
type outlets struct {
	*companion
	log      logLines
	captures string
	page     string
}

func startWithOutlets(t *testing.T, components ...flow.Component) *outlets {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	if err := free.Close(); err != nil {
		t.Fatal(err)
	}
	o := &outlets{log: make(logLines, 100), captures: t.TempDir(), page: "http://" + free.Addr().String() + "/status.json"}
	tell := func(err error) error {
		o.log <- fmt.Sprint("a module saw ", err)
		return err
	}
	module := driver.Module{Name: "watcher", Start: func(context.Context, driver.Process) (driver.Extension, error) {
		return driver.Extension{
			WrapBatch: func(ctx context.Context, _ driver.Batch, next func(context.Context) error) error {
				return tell(next(ctx))
			},
			WrapHook: func(ctx context.Context, _ driver.Hook, next func(context.Context) error) error {
				return tell(next(ctx))
			},
		}, nil
	}}
	config := server.Config{CaptureDir: o.captures, MonitoringPort: free.Addr().(*net.TCPAddr).Port, Logger: slog.New(slog.NewTextHandler(o.log, nil))}
	o.companion = startWith(t, config, append(components, module)...)
	return o
}

// wantHidden wants the text in the worker's error, the log and the status page, and no secret anywhere.
func (o *outlets) wantHidden(toWorker, text string) {
	o.t.Helper()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response := must(client.Get(o.page))
	defer response.Body.Close()
	seen := map[string]string{"the worker's error": toWorker, "the status page": string(must(io.ReadAll(response.Body)))}
	for len(o.log) > 0 {
		seen["the log"] += <-o.log
	}
	for _, file := range must(os.ReadDir(o.captures)) {
		seen["the capture"] = string(must(os.ReadFile(o.captures + "/" + file.Name())))
	}
	for outlet, all := range seen {
		if strings.Contains(all, "hunter") || !strings.Contains(all, text) {
			o.t.Errorf("want %q and no secret in %s: %.3000q", text, outlet, all)
		}
	}
}

func TestFailedBatchRevealsNoSecret(t *testing.T) {
	t.Setenv("YT_SECURE_VAULT_PARTNER", "hunter-vault")
	quoted := fmt.Sprintf("tried %q, %s, hunter-sink and hunter-vault", `hunter"static`, url.QueryEscape("hunter dynamic"))
	const hidden = ", xxxxx, xxxxx and xxxxx"
	for name, c := range map[string]struct {
		fail func() error
		want string
	}{
		"error":      {func() error { return errors.New(quoted) }, hidden},
		"panic":      {func() error { panic(quoted) }, hidden},
		"long panic": {func() error { panic(strings.Repeat("hunter-vault ", 5000)) }, "xxxxx  [at jobs_test."},
		"client": {
			func() error { return &url.Error{Op: "Get", URL: "http://ann:hunter1@api/?id=7&k=hunter2", Err: io.EOF} },
			"http://ann:xxxxx@api/?id=7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := startWithOutlets(t, flow.Transform("c", each(func(*flow.Context, row, *flow.Output[row]) error { return c.fail() })))
			p := &plan{
				Spec: `processing_function_parameters={password="hunter\"static"};
					sinks={tokens={sink_class_name=Custom;input_stream_ids=[out];parameters={token="hunter-sink"}}}`,
				Dynamic: `parameters={api_key="hunter dynamic"}`,
			}
			err := o.call(t.Context(), "ProcessBatch", p.batch().messages("a").ProcessBatchRequest, &pb.ProcessBatchResponse{})
			filesIn(t, o.captures, 1)
			o.wantHidden(fmt.Sprint(err), c.want)
		})
	}
}

func TestFailedSetUpRevealsNoSecret(t *testing.T) {
	o := startWithOutlets(t, flow.Transform("c", func(job *flow.Job) error {
		job.Logger().Info("trying hunter2")
		return errors.New("hunter2 is too short")
	}))
	b := (&plan{Dynamic: "parameters={password=hunter2}"}).batch()
	o.wantHidden(fmt.Sprint(o.call(t.Context(), "ProcessBatch", b.ProcessBatchRequest, &pb.ProcessBatchResponse{})), "xxxxx is too short")
}

type vaultParameters struct {
	Token string `yson:"token"`
}

func (p *vaultParameters) Validate() error {
	if p.Token == "hunter-invalid" {
		return errors.New("refused " + p.Token)
	}
	return nil
}

func TestFailedResourceRevealsNoSecret(t *testing.T) {
	vault := driver.ResourceClass{
		Name: "Vault", New: func() any { return new(int) }, ReadDynamic: func(n *yson.Node) driver.Parameters {
			value := new(vaultParameters)
			_, err := n.Decode(value)
			return driver.Parameters{Value: value, Err: cmp.Or(err, value.Validate())}
		},
		Load: func(_ context.Context, _ any, rc driver.ResourceContext) error {
			return errors.New("refused " + rc.Dynamic.(*vaultParameters).Token)
		},
	}
	for _, token := range []string{"hunter-invalid", "hunter-expired"} {
		o := startWithOutlets(t, vault)
		request, response := initRequest("vault", 0), &pb.ResourceExecuteResponse{}
		request.Argument = fmt.Appendf(nil,
			`{incarnation_id="0-0-0-1";spec={parameters={companion_resource_class=Vault}};dynamic_spec={parameters={token=%q}}}`, token)
		o.must("ResourceExecute", request, response)
		o.wantHidden(response.GetError().GetMessage(), "refused xxxxx")
	}
}

func TestOnFailureGetsACauseWithoutSecrets(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		dead := flow.NewOutput[row](job, "dead")
		flow.NewInput[row](job).OnMessage(func(*flow.Context, row) error {
			return &url.Error{Op: "Get", URL: "http://api/?key=hunter2", Err: io.EOF}
		}).OnFailure(func(ctx *flow.Context, cause error) error {
			if _, isURL := errors.AsType[*url.Error](cause); !isURL || !errors.Is(cause, io.EOF) {
				return errors.New("the cause has lost its chain")
			}
			dead.Emit(ctx, row{V: cause.Error()})
			return nil
		})
		return nil
	})
	if got := fmt.Sprint(show(c.send((&plan{}).batch().messages("a")))); !strings.Contains(got, "http://api/?key=xxxxx") {
		t.Error(got)
	}
}
