//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
)

type (
	sale struct {
		Customer string    `yson:"customer"`
		Cents    int64     `yson:"cents"`
		At       time.Time `yson:"at"`
		Paid     bool      `yson:"paid"`
	}
	amount struct {
		Cents    int64  `yson:"cents"`
		Customer string `yson:"customer"`
	}
	balance struct {
		Cents int64    `yson:"cents"`
		Tags  []string `yson:"tags"`
	}
)

// billing needs one of each kind of object. testdata/sync.py spells them out.
var billing = flow.Bundle(
	flow.FromQueue[sale]("sales"),
	flow.FromQueue[amount]("returns"),
	flow.Transform("bill", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		flow.NewInput[sale](job, "sales").OnMessage(func(*flow.Context, sale) error { return nil })
		flow.NewInput[amount](job, "returns").OnMessage(func(*flow.Context, amount) error { return nil })
		flow.NewState[balance](job, "/accounts")
		flow.NewOutput[amount](job, "totals")
		flow.NewOutput[amount](job, "bills")
		return nil
	}),
	flow.ToTable("totals", "customer"),
	flow.ToQueue("bills"),
)

// Each cluster is named by its address, so no command can reach anything else.
const billingConfig = `{cluster_url = %q; path = "//shop/p"; vanilla = {enable = %%true; pool = p}; spec = {computations = {
	read_returns = {source_streams = {queue = {parameters = {queue_path = <cluster = %[2]q> "//theirs/returns"}}}};
	bill = {sinks = {bills = {sink_class_name = "NYT::NFlow::TAsyncQueueSink"; parameters = {
		queue_path = <cluster = %[2]q> "//theirs/bills"; producer_path = <cluster = %[2]q> "//theirs/producer";
		column_filter = [cents]; write_flow_queue_meta = %%true}}}}}}}`

// provision returns the path of the script that the launcher writes.
func provision(t *testing.T, config string, code ...flow.Component) string {
	file, script := filepath.Join(t.TempDir(), "pipeline.yson"), filepath.Join(t.TempDir(), "provision.sh")
	check(t, os.WriteFile(file, []byte(config), 0o600))
	if status := server.Launch([]string{"--config", file, "--provision", "--output", script}, code...); status != 0 {
		t.Fatalf("the launcher ended with %d", status)
	}
	return script
}

// withClient runs a command with the official yt on its path and none of the user's settings, and wants this status.
func withClient(t *testing.T, status int, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	bin := must(filepath.Abs(filepath.Dir(interpreter)))(t)
	cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "YT_TOKEN=none"}
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v, want the status %d\n%s", err, status, said)
	}
	return string(said)
}

func systemTables(t *testing.T) *yson.Node {
	return must(yson.Parse(output(t, python(t, "sync.py"), nil)))(t)
}

func TestProvisionMakesWhatYTSyncMakes(t *testing.T) {
	t.Parallel()
	system := systemTables(t)
	own, other := newCluster(t, system), newCluster(t, system)
	script := provision(t, fmt.Sprintf(billingConfig, own.address, other.address), billing)
	changes := func() (n int) {
		own.with(func() { n += own.changes })
		other.with(func() { n += other.changes })
		return n
	}

	other.with(func() { other.unresolved = 1 })
	t.Log(withClient(t, 0, "sh", script))
	first := changes()
	if said := withClient(t, 0, "sh", script); changes() != first || strings.Count(said, "\n") != 1 {
		t.Errorf("a second run made %d changes, and said:\n%s", changes()-first, said)
	}
	ours := []map[string]*yson.Node{own.take(), other.take()}

	withClient(t, 0, python(t, "sync.py", own.address, other.address)...)
	for i, theirs := range []map[string]*yson.Node{own.take(), other.take()} {
		if len(theirs) != len(ours[i]) || len(theirs) == 0 {
			t.Errorf("the script made %d objects, and yt_sync_mini %d", len(ours[i]), len(theirs))
		}
		for name, want := range theirs {
			got := ours[i][name]
			// The cluster makes our system tables, without the storage settings that yt_sync_mini adds.
			if strings.HasPrefix(name, "//shop/p/") {
				got, want = only(got, "tablet_state"), only(want, "tablet_state")
			}
			if !got.Equal(want) {
				t.Errorf("%s is\n%v\nwant\n%v", name, got, want)
			}
		}
		t.Logf("compared %d objects", len(theirs))
	}
}

func TestProvisionFindsTheTableThatDiffers(t *testing.T) {
	t.Parallel()
	system := systemTables(t)
	own, other := newCluster(t, system), newCluster(t, system)
	withClient(t, 0, python(t, "sync.py", own.address, other.address)...)
	before := 0
	own.with(func() {
		own.nodes["//shop/sales"].Get("schema").Items[2].Set("type", text("datetime"))
		delete(own.nodes, "//shop/totals")
		before = own.changes
	})

	said := withClient(t, 1, "sh", provision(t, fmt.Sprintf(billingConfig, own.address, other.address), billing))
	want := "error: //shop/sales on " + own.address + `: the column "at" is datetime, but the source "queue" of computation "read_sales" needs timestamp`
	if strings.Count(said, "error: ") != 1 || !strings.Contains(said, want) {
		t.Errorf("said:\n%swant:\n%s", said, want)
	}
	own.with(func() {
		if own.nodes["//shop/totals"] == nil || own.changes != before+2 {
			t.Errorf("the script made %d changes, and not just the missing table:\n%s", own.changes-before, said)
		}
	})
}

func TestProvisionGivesYTAnyName(t *testing.T) {
	t.Parallel()
	const name = "-it's \"$(touch a)\" `b`\n é\xff"
	c, quoted := newCluster(t, systemTables(t)), text(name).String()
	config := fmt.Sprintf(`{cluster_url = %q; path = %v; vanilla = {enable = %%true; pool = p}; spec = {
		streams = {in = {schema = [{name = %s; type = string}; {name = n; type = int64}]}};
		computations = {read_in = {sinks = {in = {parameters = {table_path = "//out"}}}}}}}`, c.address, text("//"+name+"/p"), quoted)
	withClient(t, 0, "sh", provision(t, config, flow.FromQueue[flow.Row]("in"), flow.ToTable("in", name)))

	objects, folder := c.take(), "//"+strings.Replace(name, "\xff", `\xff`, 1)
	for _, at := range []string{folder + "/in", "//out"} {
		if schema := objects[at].Get("schema"); schema == nil || schema.Items[0].Get("name").Text != name {
			t.Errorf("%q has the schema %v", at, schema)
		}
	}
	if objects["the registration of "+folder+"/p_in_consumer"] == nil {
		t.Errorf("no registration is among %v", objects)
	}
}
