package flowtest_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// caviar is a batch of the shop in which a customer with an account and a discount orders tea, and
// then something that has no price.
const caviar = "testdata/caviar.capture"

func ExampleReplay() {
	runTest(func(t flowtest.TB) {
		result := flowtest.Replay(t, "testdata/caviar.capture", shop, flowtest.Fake("prices", fixedPrices{"tea": 3, "caviar": 50}))
		fmt.Println(result.Messages[1].Row)
		fmt.Println(result.States[0].Key, result.States[0].Before, result.States[0].After)
	})
	// Output:
	// {"customer": "c01", "total": 151}
	// {"customer": "c01"} {"spent": 100} {"spent": 151}
}

func TestReplayLoadsTheCapturedResources(t *testing.T) {
	result := flowtest.Replay(t, caviar, shop,
		flowtest.DynamicParameters("prices", "{prices = {tea = 3; caviar = 50}}"), flowtest.Parameters("bill", "{fee = 10}"))
	var bill Bill
	if err := result.Messages[1].Row.Decode(&bill); err != nil || bill != (Bill{"c01", 171}) {
		t.Error(bill, err)
	}
}

func TestReplayOfAFakeLoadsNoDependency(t *testing.T) {
	flowtest.Replay(t, caviar, bill, flowtest.Fake("PriceList", fixedPrices{"tea": 3, "caviar": 50}))
}

func TestReplayHasFakeHTTPAndNoDeadline(t *testing.T) {
	fetch := flow.Transform("bill", func(job *flow.Job) error {
		client, bills := job.HTTPSClient(), flow.NewOutput[Bill](job, "bills")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, order Order) error {
			if _, limited := context.Context(ctx).Deadline(); limited {
				return errors.New("a debugger would run into the deadline")
			}
			response, err := client.Get("https://prices.invalid/" + order.Item)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			bills.Emit(ctx, Bill{Customer: string(body)})
			return err
		})
		return nil
	})
	path := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })
	result := flowtest.Replay(t, caviar, fetch, flowtest.HTTP(path), flowtest.Fake("prices", fixedPrices{}))
	if got := result.String(); !strings.Contains(got, `emit "bills": {"customer": "/caviar", "total": 0} from "`) {
		t.Error(got)
	}
}

func TestReplayFailsTheTestWithTheCause(t *testing.T) {
	for want, option := range map[string]flowtest.Option{
		`no price for "caviar"` + "\nwhen it was captured": flowtest.Parameters("database", "{password = real}"),
		`resources: resource "database": load`:             flowtest.Parameters("database", "{down = %true}"),
		"the database is down":                             flowtest.Parameters("database", "{down = %true}"),
		`did you mean "prices"`:                            flowtest.Fake("price", fixedPrices{}),
		`did you mean "bill"`:                              flowtest.Parameters("bil", "{}"),
		"takes only the options":                           flowtest.Chaos(1),
	} {
		if got := failuresOf(func(t flowtest.TB) { flowtest.Replay(t, caviar, shop, option) }); !strings.Contains(got, want) {
			t.Errorf("want %q, got: %s", want, got)
		}
	}
	if got := failuresOf(func(t flowtest.TB) { flowtest.Replay(t, shopConfig, shop) }); !strings.Contains(got, "not a captured batch") {
		t.Error(got)
	}
}

func TestReplaySendsAPostOnlyWhenAskedOrFaked(t *testing.T) {
	var posts atomic.Int32
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
	})
	service := httptest.NewServer(handler)
	defer service.Close()
	clients := driver.Module{Name: "clients", SuppliesClients: true, Start: func(context.Context, driver.Process) (driver.Extension, error) {
		return driver.Extension{HTTP: service.Client()}, nil
	}}
	charge := flow.Bundle(clients, flow.Transform("bill", func(job *flow.Job) error {
		client := job.HTTPClient()
		flow.NewInput[Order](job).OnMessage(func(*flow.Context, Order) error {
			if _, err := client.Head(service.URL); err != nil {
				return err
			}
			_, err := client.Post(service.URL, "text/plain", strings.NewReader("charge"))
			return err
		})
		return nil
	}))
	prices := flowtest.Fake("prices", fixedPrices{})

	got := failuresOf(func(t flowtest.TB) { flowtest.Replay(t, caviar, charge, prices) })
	if !strings.Contains(got, "sends no POST") || !strings.Contains(got, "flowtest.AllowUnsafeHTTP()") || posts.Load() != 0 {
		t.Errorf("%d posts, and: %s", posts.Load(), got)
	}
	for _, option := range []flowtest.Option{flowtest.AllowUnsafeHTTP(), flowtest.HTTP(handler)} {
		flowtest.Replay(t, caviar, charge, prices, option)
		if n := posts.Swap(0); n != 2 {
			t.Errorf("%d posts", n)
		}
	}
}

func TestReplayHidesTheSecretsThatAnOldCaptureKept(t *testing.T) {
	const header = "flowgo capture 1\n"
	data, err := os.ReadFile(caviar)
	if err != nil {
		t.Fatal(err)
	}
	batch, err := yson.Parse(data[len(header) : len(data)-sha256.Size])
	if err != nil {
		t.Fatal(err)
	}
	batch.Get("error").Text = `Get "http://prices/?key=hunter2": EOF`
	body, err := yson.Marshal(batch)
	data = append([]byte(header), body...)
	sum, file := sha256.Sum256(data), filepath.Join(t.TempDir(), "old.capture")
	if err := errors.Join(err, os.WriteFile(file, append(data, sum[:]...), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := failuresOf(func(t flowtest.TB) { flowtest.Replay(t, file, shop) }); !strings.Contains(got, "?key=xxxxx") {
		t.Error(got)
	}
}
