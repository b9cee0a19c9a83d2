package worker

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// assigner reads event times from a column of the output rows.
type assigner struct {
	spec.Assigner
	columns []int // by output stream
}

func newAssigner(c *computation) *assigner {
	a := &assigner{Assigner: c.spec.Watermarks.Assigner}
	if a.Column == "" {
		return nil
	}
	for _, s := range c.outputs {
		a.columns = append(a.columns, s.schema.Index(a.Column))
	}
	return a
}

func (a *assigner) read(value table.Value) (uint64, error) {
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

// advice explains an event time that is out of range. Without an assigner there is none.
func (a *assigner) advice(event uint64) string {
	switch {
	case a == nil:
		return ""
	case a.Format == spec.Seconds && event > maxTimestamp && event/1000 <= maxTimestamp:
		return fmt.Sprintf("; if column %q counts milliseconds, give event_timestamp_assigner format = milli_seconds", a.Column)
	}
	return fmt.Sprintf("; event_timestamp_assigner took it from column %q", a.Column)
}
