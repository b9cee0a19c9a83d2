package worker

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// assignEventTime applies the computation's event_timestamp_assigner, if any, to an output, and checks its event time.
func (d *deriver) assignEventTime(m *message, parentID []byte) (err error) {
	a := &d.c.spec.Watermarks.Assigner
	if a.Column != "" {
		if m.stream != d.assigned {
			d.assigned, d.assignedColumn = m.stream, m.stream.schema.Index(a.Column)
		}
		at := d.assignedColumn
		d.cells, _ = table.DecodeHead(d.cells[:0], m.payload, at+1) // The payload is valid.
		if m.event, err = readEventTime(a, d.cells[at]); err != nil {
			return client.Rejected("event_timestamp_assigner: column %q of an output of message %s: %v", a.Column, parentID, err)
		}
	}
	limited := a.Column != "" && a.LimitBySystemTime
	if d.clockFollows && m.event <= maxTimestamp {
		d.unlimited = d.unlimited || limited && m.event > m.system
		m.system = max(m.system, m.event)
	}
	if limited {
		m.event = min(m.event, m.system)
	}
	if m.event == 0 || m.event > maxTimestamp {
		return client.Rejected("an output of message %s for stream %q has the event time %d, which is not between 1 and %d seconds%s",
			parentID, m.stream.name, m.event, uint64(maxTimestamp), eventTimeAdvice(a, m.event))
	}
	return nil
}

// readEventTime returns the time in the cell that an event_timestamp_assigner names.
func readEventTime(a *spec.Assigner, value table.Value) (uint64, error) {
	isNumber := value.Type == table.ValueUint64 || value.Type == table.ValueInt64 && int64(value.Bits) >= 0
	switch {
	case a.Format == spec.Seconds && isNumber:
		return value.Bits, nil
	case a.Format == spec.MilliSeconds && isNumber:
		return value.Bits / 1000, nil
	case a.Format == spec.ISO8601 && value.Type == table.ValueString:
		if t, err := yson.ParseTime(string(value.Bytes)); err == nil && t.Unix() >= 0 {
			return uint64(t.Unix()), nil
		}
	}
	return 0, fmt.Errorf("%v is not a time in the format %s", value, a.Format)
}

// eventTimeAdvice explains an event time that is out of range. Without an assigner there is nothing to say.
func eventTimeAdvice(a *spec.Assigner, event uint64) string {
	switch {
	case a.Column == "":
		return ""
	case a.Format == spec.Seconds && event > maxTimestamp && event/1000 <= maxTimestamp:
		return fmt.Sprintf("; if column %q counts milliseconds, give event_timestamp_assigner format = milli_seconds", a.Column)
	}
	return fmt.Sprintf("; event_timestamp_assigner took it from column %q", a.Column)
}
