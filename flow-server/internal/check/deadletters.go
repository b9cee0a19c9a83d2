package check

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// checkAssigner warns of an assigner beside a source's OnFailure. Beside the standard dead letters it is a fault of the plan.
func checkAssigner(p *place.Place, planned *plan.Plan) {
	handWritten := slices.ContainsFunc(planned.Declared.Inputs, func(in *driver.Input) bool { return in.OnFailure != nil })
	if column := planned.Spec.Watermarks.Assigner.Column; column != "" && handWritten && planned.Spec.Class.IsSource() {
		p.At("watermark_strategy", "event_timestamp_assigner").Warnf("an event_timestamp_assigner takes the event time of what OnFailure emits from its column %q, "+
			"so a dead letter can move the watermark and make good rows late; remove it, and use flow.EventTime or flow.WithEventTime", column)
	}
}
