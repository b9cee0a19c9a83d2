package recordings_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// The embedded worker gets each recorded job's config, rows and answers, and must send what the real one sent.
func TestEmbeddedWorkerSendsWhatTheRealOneSent(t *testing.T) {
	for _, recording := range recordings() {
		for id, recorded := range readJobs(t, recording) {
			t.Run(recording+"/"+id, func(t *testing.T) {
				companion := &mimic{recorded: recorded}
				play(t, recorded, companion)
				compareJobs(t, recorded, &companion.heard)
				for name := range readCalls(t, recording)[0].Headers {
					if strings.HasPrefix(name, "yt-") && !strings.HasPrefix(name, "yt-tracing-") && len(companion.headers[name]) == 0 {
						t.Errorf("the header %s is missing", name)
					}
				}
			})
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(seconds uint64) time.Time { return time.Unix(int64(seconds), 0) }

// play runs the job on the embedded worker. Timers are not pushed: the answers set them, and the watermarks fire them.
func play(t *testing.T, j *job, companion *mimic) {
	options := j.schemas()
	options.Companion, options.Start = companion, at(1_798_900_000) // The recordings were made within an hour of this.
	w, err := worker.New(j.config(), options)
	check(t, err)
	defer func() { check(t, w.Close(context.Background())) }()
	check(t, w.Start(t.Context()))
	preset(t, w, j)
	for _, batch := range j.batches {
		for _, watermark := range batch.GetWatermarks() {
			if options.Streams[watermark.GetStreamId()] != nil {
				check(t, w.AdvanceWatermark(t.Context(), watermark.GetStreamId(), at(watermark.GetWatermark())))
			}
		}
		for _, keyed := range batch.GetMessages() {
			m := keyed.GetMessage()
			row := worker.Row{Data: m.GetPayload(), EventTime: at(m.GetEventTimestamp()), WriteTime: at(m.GetSystemTimestamp())}
			check(t, w.Push(streamOf(j.streamsOf(batch), m.GetStreamSpecId()).GetStreamId(), 0, row))
		}
		if visits := batch.GetVisits(); len(visits) > 0 {
			check(t, w.Visit(t.Context(), string(visits[0].GetStreamId())))
		}
		check(t, w.Settle(t.Context()))
	}
}

// preset gives each key of a table the row with which it first came.
func preset(t *testing.T, w *worker.Worker, j *job) {
	for _, batch := range slices.Backward(j.batches) {
		for _, state := range slices.Concat(batch.GetExternalStates(), batch.GetJoinedExternalStates()) {
			for _, item := range state.GetItems() {
				check(t, w.Table(j.put.GetComputationId(), state.GetName()).Put(item.GetKey(), item.GetState()))
			}
		}
	}
}

func compareJobs(t *testing.T, recorded, embedded *job) {
	recorded.mask()
	embedded.mask()
	for what, diff := range map[string]string{
		"job":       cmp.Diff(recorded.put, embedded.put, protocmp.Transform()),
		"resources": cmp.Diff(recorded.resources, embedded.resources, protocmp.Transform()),
		"batches":   cmp.Diff(recorded.batches, embedded.batches, protocmp.Transform()),
	} {
		if diff != "" {
			t.Errorf("%s (-real +embedded):\n%s", what, diff)
		}
	}
}
