//go:build linux

package main

import (
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestMain(m *testing.M) {
	serveIfChild()
	m.Run()
}

// runOnce gives each subject the shortest turns, and expects a line with so many ratios for each workload.
func runOnce(t *testing.T, o options, ratios string) {
	t.Helper()
	o.rounds = 1
	var out strings.Builder
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads {
		line := regexp.MustCompile(`(?m)^` + w.name + ` .* \d+ µs( +\d+\.\dx){` + ratios + `}$`)
		if !line.MatchString(out.String()) {
			t.Errorf("no figures for %s in:\n%s", w.name, &out)
		}
	}
}

func TestEveryWorkloadIsMeasured(t *testing.T) { runOnce(t, options{}, "1") }

func TestAWrongAnswerIsNoticed(t *testing.T) {
	recorded, err := record(t.Context(), workload{name: "total", code: totalCode, rows: 3})
	if err != nil {
		t.Fatal(err)
	}
	right := recorded.responses[0]
	for want, damage := range map[string]func(*pb.ProcessBatchResponse){
		"STATUS_JOB_NOT_FOUND": func(r *pb.ProcessBatchResponse) { r.Status = pb.Status_STATUS_JOB_NOT_FOUND.Enum() },
		"got 3 outputs":        func(r *pb.ProcessBatchResponse) { r.Data.Output = nil },
		"got output":           func(r *pb.ProcessBatchResponse) { r.Data.Output[0].Messages[0].Payload[1]++ },
		"got state spent":      func(r *pb.ProcessBatchResponse) { r.Data.InternalStates[0].Items[0].State = []byte("0") },
	} {
		wrong := proto.CloneOf(right)
		damage(wrong)
		if err := sameAnswer(wrong, right); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
