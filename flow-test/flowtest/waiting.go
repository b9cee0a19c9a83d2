package flowtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// waiting says which timers and watermarks an output may still be waiting for. It is empty if there are none.
func (p *Pipeline) waiting(output string) string {
	outline, timers := p.worker.Outline(), p.worker.Timers()
	writers := writersOf(outline, output)
	var lines []string
	for i, status := range p.worker.Status().Nodes {
		node := outline.Nodes[i]
		if !slices.Contains(writers, node.Name) {
			continue
		}
		for _, stream := range node.Timers {
			pending := slices.DeleteFunc(slices.Clone(timers), func(t worker.Timer) bool { return t.Stream != stream })
			if len(pending) > 0 {
				lines = append(lines, fmt.Sprintf("timers of %s: %d, the first for %s", stream, len(pending), pending[0].Trigger.Format(time.RFC3339)))
			}
		}
		if status.Timers > 0 || status.Lag.ByTimer {
			lines = append(lines, describeWatermark(status))
		}
	}
	if lines == nil {
		return ""
	}
	return fmt.Sprintf("still waiting, with the clock at %s (AdvanceWatermark, AdvanceClock and Finish move time on):\n  %s\n",
		p.Now().Format(time.RFC3339), strings.Join(lines, "\n  "))
}

func describeWatermark(status worker.NodeStatus) string {
	var parts []string
	if !status.Watermark.IsZero() {
		parts = append(parts, status.Watermark.Format(time.RFC3339))
	}
	if lag := status.Lag.String(); lag != "" {
		parts = append(parts, lag)
	}
	if parts == nil {
		parts = []string{"not started"}
	}
	return fmt.Sprintf("watermark of %s: %s", status.Computation, strings.Join(parts, ", "))
}

// writersOf lists the computation that writes a stream or a sink, and all that are upstream of it.
func writersOf(outline worker.Outline, output string) (writers []string) {
	for _, s := range outline.Streams {
		if s.Name == output || slices.Contains(s.Sinks, output) {
			writers = append(writers, s.Writer)
		}
	}
	for i := 0; i < len(writers); i++ {
		for _, s := range outline.Streams {
			if slices.Contains(s.Readers, writers[i]) && !slices.Contains(writers, s.Writer) {
				writers = append(writers, s.Writer)
			}
		}
	}
	return writers
}
