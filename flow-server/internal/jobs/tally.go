package jobs

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

const (
	// tallyKey is the header by which the embedded worker asks for a batch's late rows and dead letters, and
	// the trailer that has them. Each of its values is "counter count label". A real worker never asks.
	tallyKey = "flowgo-tally-bin"
	// maxTallySize keeps the trailer within what gRPC takes. The labels beyond it are reported as one.
	maxTallySize = 4 << 10
	// tallyOverhead is what each value costs besides its text.
	tallyOverhead = 64
)

// sendTally empties the job's tally, and gives it to a worker that has asked. The job is locked.
func (j *job) sendTally(ctx context.Context, headers driver.Metadata) {
	counts := j.host.TakeTally()
	if counts == nil || headers == nil || headers(tallyKey) == "" {
		return
	}
	_ = grpc.SetTrailer(ctx, metadata.MD{tallyKey: tallyValues(counts)}) // It fails only if the call is over.
}

func tallyValues(counts map[host.Tallied]uint64) (values []string) {
	others, size := map[string]uint64{}, 0
	for counter, count := range counts {
		value := tallyValue(counter, count)
		size += tallyOverhead + 2*len(value) // Base64 makes it longer.
		if size <= maxTallySize {
			values = append(values, value)
		} else {
			others[counter.Name] += count
		}
	}
	for name, count := range others {
		values = append(values, tallyValue(host.Tallied{Name: name, Label: driver.OtherLabelValue}, count))
	}
	return values
}

func tallyValue(counter host.Tallied, count uint64) string {
	return fmt.Sprintf("%s %d %s", counter.Name, count, counter.Label)
}
