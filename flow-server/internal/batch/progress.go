package batch

import (
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

// progress measures the batch against its input watermark. A source's rows get their event times only as outputs, so none is late.
func (b *batch) progress() monitor.Progress {
	watermark := b.watermark.Unix()
	if watermark <= 0 {
		return monitor.Progress{}
	}
	p := monitor.Progress{Watermark: watermark, Now: int64(b.request.Now)}
	if p.Now == 0 {
		p.Now = time.Now().Unix() // An older worker does not send its clock.
	}
	if b.plan.Spec.Class.IsSource() {
		return p
	}
	p.Late = b.request.MessagesBefore(uint64(watermark))
	return p
}
