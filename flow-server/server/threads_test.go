package server_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/server"
)

func TestCPULimitLowersGOMAXPROCS(t *testing.T) {
	const host = 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, variable := range workerEnv("{port=1}") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	spawned := must(server.ConfigFromEnv())
	spawned.Port = 0
	threadsWith := func(config server.Config) int {
		runtime.GOMAXPROCS(host)
		if err := must(server.New(config)).Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		return runtime.GOMAXPROCS(0)
	}

	t.Setenv("GOMAXPROCS", "")
	for limit, want := range map[string]int{
		"4": 4, "6.000000": 6, "2.1": 3, "0.5": 2, " 3\n": 3,
		"64": host, "1e300": host, "": host, "0": host, "-1": host, "many": host, "nan": host,
	} {
		t.Setenv("YT_FLOW_CPU_LIMIT", limit)
		if got := threadsWith(spawned); got != want {
			t.Errorf("the limit %q gives %d threads, want %d", limit, got, want)
		}
	}

	t.Setenv("YT_FLOW_CPU_LIMIT", "4")
	if got := threadsWith(server.Config{}); got != host {
		t.Errorf("a server that no worker spawned left %d threads", got)
	}
	t.Setenv("GOMAXPROCS", "8")
	if got := threadsWith(spawned); got != host {
		t.Errorf("the user's GOMAXPROCS became %d", got)
	}
}
