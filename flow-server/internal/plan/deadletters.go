package plan

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/deadletter"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// DeadLetters is what a job needs if some input has them.
type DeadLetters struct {
	MaxShare float64
	// Counters has one for each of [deadletter.Causes].
	Counters [len(deadletter.Causes)]driver.Instrument
	// Key has the columns of the job's key, under the names that the code knows. It is nil in a source.
	Key *table.Schema
}

// Recovers reports whether an input goes on after a message that has failed.
func Recovers(in *driver.Input) bool { return in.OnFailure != nil || in.DeadLetters != nil }

func (p *Plan) addDeadLetters() {
	for _, in := range p.Declared.Inputs {
		if in.DeadLetters == nil {
			continue
		}
		if in.OnFailure != nil {
			p.fault(p.pathOf(in), "the input of %q has both OnFailure and DeadLetters; keep one", p.streamsOf(in))
		}
		if p.DeadLetters == nil {
			p.DeadLetters = p.newDeadLetters(in.DeadLetters)
		}
	}
}

func (p *Plan) newDeadLetters(declared *driver.DeadLetters) *DeadLetters {
	if p.Spec.Watermarks.Assigner.Column != "" {
		p.fault(path{"watermark_strategy", "event_timestamp_assigner"},
			"an event_timestamp_assigner would overwrite the event times of the dead letters (%s), and let broken rows move the watermark; "+
				"remove it, and use flow.EventTime or flow.WithEventTime", declared.Output.Site)
	}
	letters := &DeadLetters{MaxShare: declared.MaxShare}
	if !p.Spec.Class.IsSource() {
		letters.Key = p.Spec.GroupBy.WithDeclaredNames()
	}
	for i, cause := range deadletter.Causes {
		letters.Counters[i] = p.Host.Instrument(driver.Metric{Kind: driver.Counter, Name: "dead_letters", Labels: []driver.Label{{Name: "cause", Value: cause}}})
	}
	return letters
}

// readersTimeColumn returns the time column of a source whose reader passes the rows without a sound
// time on to this input's dead letters, or nil.
func (p *Plan) readersTimeColumn(stream string, rows *table.Schema) *TimeColumn {
	i := slices.IndexFunc(p.sources, func(s driver.Source) bool { return s.Name == stream && s.TimeColumn != "" })
	if i < 0 || p.InputOf[stream].DeadLetters == nil || p.Spec.Class.IsSource() {
		return nil
	}
	column, _ := TimeColumnOf(p.sources[i], rows) // The reader reports a column that is missing.
	return column
}
