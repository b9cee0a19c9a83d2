//go:build soak

package server_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// usage is what a companion's monitoring port says about its process. Sizes are in MiB.
type usage struct{ heap, resident, goroutines, files float64 }

func (u usage) String() string {
	return fmt.Sprintf("heap %5.1f MiB, resident %6.1f MiB, %3.0f goroutines, %2.0f open files", u.heap, u.resident, u.goroutines, u.files)
}

func get(port int, path string) string {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response := must(client.Get("http://" + loopback(port) + path))
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func usageAt(port int) usage {
	metrics := get(port, "/metrics")
	value := func(name string) float64 {
		return must(strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + `\b.* (\S+)$`).FindStringSubmatch(metrics)[1], 64))
	}
	return usage{value("go_memstats_heap_alloc_bytes") / (1 << 20), value("process_resident_memory_bytes") / (1 << 20), value("go_goroutines"), value("process_open_fds")}
}

// liveUsageAt first has the garbage collected, twice so that pools are emptied too.
func liveUsageAt(port int) usage {
	for range 2 {
		get(port, "/debug/pprof/threadcreate?gc=1") // a heap profile would itself show as growing garbage
	}
	return usageAt(port)
}

// churn is a worker on a bad day.
type churn struct {
	*client
	addr string

	// versions is held for writing by a command, so that new jobs refer to what it has loaded.
	versions sync.RWMutex
	current  version

	mu     sync.Mutex
	counts map[string]int
}

func (c *churn) count(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what]++
}

// changeResources reconfigures, breaks, replaces or unloads the stores, under running batches.
func (c *churn) changeResources(random *rand.Rand) {
	c.versions.Lock()
	defer c.versions.Unlock()
	switch random.IntN(4) {
	case 0:
		c.current.generation++
	case 1:
		c.initStore("base", version{c.current.incarnation, c.current.generation + 1}, "fail=%true", "")
		c.current.generation += 2
	case 2:
		c.execute("base", pb.ResourceCommand_RESOURCE_COMMAND_UNLOAD, fmt.Sprintf("{%v}", c.current))
		fallthrough
	default:
		c.current = version{incarnation: c.current.incarnation + 1}
	}
	c.load(c.current)
	c.count("resource changes")
}

// runJob takes a job through its life on a connection of its own, as a worker does.
func (c *churn) runJob(random *rand.Rand) {
	worker, id := &client{c.t, dial(c.addr)}, newGUID()
	defer worker.conn.Close()
	for n := range 1 + random.IntN(20) {
		values := slices.Repeat([]string{strings.Repeat("x", random.IntN(200))}, 1+random.IntN(300))
		fault := []string{"", "", "", "", "skip", "fail", "panic", "wait", "bad row", "bad spec"}[random.IntN(10)]
		values[random.IntN(len(values))] = fault
		request := batch(values...)
		c.versions.RLock()
		request.JobId, request.JobInfo = id, jobInfo(c.current)
		c.versions.RUnlock()
		request.JobInfo.DynamicSpec = fmt.Appendf(nil, "{parameters={concurrency=%d}}", random.IntN(4))

		timeout := time.Minute
		switch {
		case fault == "wait":
			timeout = 5 * time.Millisecond
		case fault == "bad row":
			request.Messages[0].Message.Payload = []byte{0, 9}
		case fault == "bad spec":
			request.JobInfo.Spec = []byte("{")
		case n > 0 && random.IntN(2) == 0:
			request.JobInfo = nil
		}
		ctx, cancel := context.WithTimeout(c.t.Context(), timeout)
		c.judge(fault, worker.send(ctx, request))
		cancel()
	}
	if err := worker.call(c.t.Context(), "RemoveJob", &pb.RemoveJobRequest{RequestId: newGUID(), JobId: id}, &pb.RemoveJobResponse{}); err != nil {
		c.t.Error(err)
	}
	c.count("jobs")
}

func (c *churn) judge(fault, outcome string) {
	switch sound := fault == "" || fault == "skip"; {
	case strings.HasPrefix(outcome, "STATUS_JOB_NOT_FOUND"), strings.HasPrefix(outcome, "STATUS_RESOURCE_NOT_INITIALIZED"):
		c.count("batches turned back")
	case sound != strings.HasPrefix(outcome, "STATUS_OK"):
		c.t.Errorf("a batch with the fault %q gave: %s", fault, outcome)
	case sound:
		c.count("batches done")
	case fault == "wait":
		c.count("batches timed out")
	default:
		c.count("batches failed")
	}
}

// run keeps four jobs going while the resources change.
func (c *churn) run(seed uint64, length time.Duration) {
	end := time.Now().Add(length)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for i := range uint64(4) {
		jobs.Go(func() {
			for random := rand.New(rand.NewPCG(seed, i)); time.Now().Before(end) && !c.t.Failed(); {
				c.runJob(random)
			}
		})
	}
	for random := rand.New(rand.NewPCG(seed, 4)); time.Now().Before(end) && !c.t.Failed(); time.Sleep(30 * time.Millisecond) {
		c.changeResources(random)
	}
}

func TestSoakMemoryAndGoroutinesStayFlat(t *testing.T) {
	const rounds = 10
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAKTIME"), "10m"))
	if err != nil {
		t.Fatal("SOAKTIME:", err)
	}
	port, monitoring, captures := freePort(t), freePort(t), t.TempDir()
	_, worker := serve(t, port, monitoring, []string{"FLOWGO_CAPTURE_DIR=" + captures})
	c := &churn{client: worker, addr: loopback(port), counts: map[string]int{}}
	c.load(c.current)

	var samples []usage
	for round := range uint64(rounds) {
		if c.run(round, length/rounds); t.Failed() {
			return
		}
		time.Sleep(200 * time.Millisecond) // for the closed connections to be noticed
		samples = append(samples, liveUsageAt(monitoring))
		t.Logf("after %6v: %v", length/rounds*time.Duration(round+1), samples[round])
	}
	files := len(must(filepath.Glob(filepath.Join(captures, "*"))))
	if t.Logf("%v, %d captures", c.counts, files); len(c.counts) != 6 || files == 0 || files > 32 {
		t.Error("some kind of load never happened, or captures are not bounded")
	}

	// A leak raises even the lowest of the last samples above the highest of the first.
	for name, figure := range map[string]struct {
		of    func(usage) float64
		slack float64
	}{
		"heap":            {func(u usage) float64 { return u.heap }, 0.5},
		"resident memory": {func(u usage) float64 { return u.resident }, 24},
		"goroutines":      {func(u usage) float64 { return u.goroutines }, 2},
		"open files":      {func(u usage) float64 { return u.files }, 2},
	} {
		of := figure.of
		early, late := max(of(samples[0]), of(samples[1]), of(samples[2])), min(of(samples[rounds-2]), of(samples[rounds-1]))
		if late > early+figure.slack {
			t.Errorf("%s grew from %.1f to %.1f", name, early, late)
		}
	}
}

// hugeBatch has 300 MiB of messages.
func hugeBatch() *pb.ProcessBatchRequest {
	return batch(slices.Repeat([]string{strings.Repeat("x", 64<<10)}, 4800)...)
}

func TestSoakMemoryComesBackAfterAHugeBatch(t *testing.T) {
	for _, trickle := range []bool{false, true} {
		monitoring := freePort(t)
		_, worker := serve(t, freePort(t), monitoring, nil)
		worker.load(version{})
		before := usageAt(monitoring)
		worker.expect(hugeBatch(), "STATUS_OK 4800")
		start, peak, small := time.Now(), usageAt(monitoring), batch("a", "b")
		var now usage
		eventually(t, "the memory is back", func() bool {
			for range 25 {
				if time.Sleep(10 * time.Millisecond); trickle {
					worker.expect(small, "STATUS_OK 2")
				}
			}
			now = usageAt(monitoring)
			return now.resident < before.resident+64
		})
		t.Logf("resident MiB: %.0f before, %.0f after the batch, %.0f after %.0f s (with small batches meanwhile: %v)",
			before.resident, peak.resident, now.resident, time.Since(start).Seconds(), trickle)
	}
}
