package spec

import (
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// Watermarks is a computation's watermark_strategy.
type Watermarks struct {
	Assigner Assigner
	// OutOfOrderness is how far a source's watermark stays behind the latest event.
	OutOfOrderness time.Duration
	// UseSourceWatermark takes the watermark from the source alone.
	UseSourceWatermark bool
	// Idle is nil unless silent source partitions are excused.
	Idle *IdlePartitions
	// ReadDelays says how far the sources stay behind the event watermarks of other streams.
	ReadDelays map[string]time.Duration
	// Percentile is 100 for a precise watermark.
	Percentile float64
}

// TimestampFormat says how a column spells an event time.
type TimestampFormat string

// The formats that an [Assigner] reads.
const (
	Seconds      TimestampFormat = "seconds"
	MilliSeconds TimestampFormat = "milli_seconds"
	ISO8601      TimestampFormat = "iso8601"
)

// Assigner overwrites the event time of output messages from one of their columns.
type Assigner struct {
	// Column is empty where event times are left alone.
	Column            string
	Format            TimestampFormat
	LimitBySystemTime bool
}

// IdlePartitions says when silent source partitions stop holding the watermark back.
type IdlePartitions struct {
	Duration time.Duration
	MaxRatio float64
}

// PrecisePercentile is the percentile of a watermark that waits for every message.
const PrecisePercentile = 100

func readTimestampFormat(p *place.Place, fallback TimestampFormat) TimestampFormat {
	return place.Choice(p.At("format"), fallback, Seconds, MilliSeconds, ISO8601)
}

func readWatermarks(p *place.Place) Watermarks {
	assigner, generator := p.Block("event_timestamp_assigner"), p.WorkerBlock("watermark_generator")
	percentile := p.WorkerBlock("watermark_percentile")
	assigner.AllowNull("column")
	w := Watermarks{
		Assigner: Assigner{
			Column:            assigner.At("column").Text(""),
			Format:            readTimestampFormat(assigner, Seconds),
			LimitBySystemTime: assigner.At("limit_by_system_timestamp").Flag(false),
		},
		OutOfOrderness:     generator.At("out_of_orderness_bound").Duration(0),
		UseSourceWatermark: generator.At("use_source_watermark").Flag(false),
		Percentile:         place.Within[float64](percentile.At("value"), PrecisePercentile, 0, PrecisePercentile),
	}
	if idle := generator.Block("idle_partitions"); idle.Node != nil {
		w.Idle = &IdlePartitions{Duration: idle.At("duration").Duration(time.Minute), MaxRatio: place.Value(idle.At("max_ratio"), 0.4)}
		idle.Finish()
	}
	alignment := p.WorkerBlock("watermark_alignment")
	alignment.AllowNull("read_delays")
	alignment.Allow(place.Text, "group_name")
	alignment.Allow(place.Duration, "drift_bound")
	w.ReadDelays = readDurations(alignment.At("read_delays"))
	alignment.Finish()
	percentile.Allow(place.Duration, "delay")
	percentile.Finish()
	assigner.Finish()
	generator.AllowKeys(generatorTuning)
	generator.Finish()
	p.Finish()
	return w
}
