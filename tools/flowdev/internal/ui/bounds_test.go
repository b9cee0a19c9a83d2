package ui

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// outputsOf returns a batch of small rows, each of which is part of a much larger buffer.
func outputsOf(stream string, number int) *worker.Batch {
	b, buffer := &worker.Batch{Computation: "write"}, make([]byte, 1<<20)
	for i := range 1000 {
		b.Outputs = append(b.Outputs, worker.Item{ID: strconv.Itoa(number), Stream: stream, Row: buffer[i*100:][:100]})
	}
	return b
}

func TestALongRunKeepsOnlyItsLatestBatches(t *testing.T) {
	const batches = 400
	p, before := New(Options{}), liveHeap()
	p.record(outputsOf("quiet", 0))
	for i := range batches {
		p.record(outputsOf("busy", i))
	}
	if kept := liveHeap() - before; kept > keptBytes*5/4 {
		t.Errorf("the page holds %d bytes", kept)
	}
	if _, err := p.window().locate("1.0"); err == nil {
		t.Error("the first batch is still kept")
	}
	if at, err := p.window().locate("401.999"); err != nil || at.item().ID != "399" {
		t.Errorf("the last row is lost: %v", err)
	}
	if rows := len(p.recent.tails["quiet"]); rows < tailRows {
		t.Errorf("the quiet stream has only %d rows left", rows)
	}
	if rows := p.rows["busy"]; rows != batches*1000 {
		t.Errorf("%d rows are counted", rows)
	}
}

func TestHistoryCoversALongRunWithFewSamples(t *testing.T) {
	const day = 24 * time.Hour
	var h history
	for elapsed := time.Duration(0); elapsed < day; elapsed += idleInterval {
		if elapsed >= h.due {
			h.add(sample{Seconds: elapsed.Seconds()}, elapsed)
		}
	}
	if len(h.samples) > maxSamples {
		t.Errorf("there are %d samples", len(h.samples))
	}
	last := 0.0
	for _, s := range append(h.samples, sample{Seconds: day.Seconds()}) {
		if s.Seconds-last > day.Seconds()/20 {
			t.Errorf("there is no sample from %v s to %v s", last, s.Seconds)
		}
		last = s.Seconds
	}
}
