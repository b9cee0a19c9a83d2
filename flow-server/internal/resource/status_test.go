package resource_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

func (w *world) states(want ...string) {
	w.t.Helper()
	var got []string
	for _, status := range w.store.Status() {
		got = append(got, status.ID+" "+status.State)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("states: got %q, want %q", got, want)
	}
}

func TestStatusShowsGenerationsDependenciesAndHolders(t *testing.T) {
	w := newWorld(t)
	d := named("d").at(4, "")
	r := d.child("r")
	w.load(d, r)
	defer w.lease(d, r).Release()
	defer w.lease(r).Release()
	w.load(d.next("e", 1))
	w.unload(named("u"))
	want := []monitor.ResourceStatus{
		{ID: "d", Class: "node", State: "draining", IncarnationID: "1-0-0-64", ConfigurationGeneration: 4, Holders: []string{"r"}, Leases: 1},
		{ID: "d", Class: "node", State: "ready", IncarnationID: "1-0-0-65", IncarnationGeneration: 1},
		{ID: "r", Class: "node", State: "ready", IncarnationID: "1-0-0-72", Dependencies: []string{"d"}, Leases: 2},
		{ID: "u", State: "retired", IncarnationID: "1-0-0-75"},
	}
	if diff := cmp.Diff(want, w.store.Status()); diff != "" {
		t.Error(diff)
	}
}

func TestStatusDoesNotWaitForHooks(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		w.load(named("b"))
		loaded, reconfigured := w.hold("load a"), w.hold("reconfigure b")
		w.start(t.Context(), named("a").init(), ok)
		w.start(t.Context(), named("b").at(1, "").init(), ok)
		w.states("a loading", "b reconfiguring")
		settle(loaded)
		settle(reconfigured)
		w.states("a ready", "b ready")
	})
}

func TestMetricsCountCommandsHooksAndLeases(t *testing.T) {
	w := newWorld(t, scripted("metered", func(_ context.Context, rc *bareContext) error {
		flow.NewGauge(rc, "rows").Set(42)
		return nil
	}))
	a := named("a")
	w.fail("load a")
	w.send(a.init(), failed)
	w.load(a, named("m").of("metered"))
	w.lease(a).Release()
	w.misses(a, named("absent"))
	defer w.lease(a).Release()

	server := monitor.Listen(0, w.metrics, func() monitor.Status { return monitor.Status{} }, slog.Default())
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	get, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", server.Port()), nil)
	response, err := client.Do(get)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	for _, series := range []string{
		`execute_count\S*command="init".*status="ok"} 2`,
		`execute_count\S*command="init".*status="error"} 1`,
		`hook_count\S*hook="load".*"a".*status="error"} 1`,
		`hook_duration_count\S*hook="load".*"a"} 2`,
		`lease_count\S*"a"} 2`,
		`lease_active\S*"a"} 1`,
		`rows\S*"m"} 42`,
	} {
		if !regexp.MustCompile(series).Match(text) {
			t.Errorf("no series matches %s", series)
		}
	}
}
