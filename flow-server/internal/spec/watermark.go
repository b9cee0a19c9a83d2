package spec

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Watermarks is a computation's watermark_strategy.
type Watermarks struct {
	Node     *yson.Node
	Assigner Assigner
	// OutOfOrderness is how far a source's watermark stays behind the latest event.
	OutOfOrderness time.Duration
	// UseSourceWatermark takes the watermark from the source alone.
	UseSourceWatermark bool
	// Idle is nil unless silent source partitions are excused.
	Idle *IdlePartitions
	// Alignment is nil unless reading is held back.
	Alignment *Alignment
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

// Alignment keeps sources from running ahead of each other.
type Alignment struct {
	Group      string
	ReadDelays map[string]time.Duration
}

const precisePercentile = 100

func readTimestampFormat(p *place, fallback TimestampFormat) TimestampFormat {
	return choice(p.at("format"), fallback, Seconds, MilliSeconds, ISO8601)
}

func readWatermarks(p *place) Watermarks {
	assigner, generator := p.block("event_timestamp_assigner"), p.forWorker("watermark_generator")
	percentile := p.forWorker("watermark_percentile")
	w := Watermarks{
		Node: p.node,
		Assigner: Assigner{
			Column:            assigner.at("column").text(""),
			Format:            readTimestampFormat(assigner, Seconds),
			LimitBySystemTime: assigner.at("limit_by_system_timestamp").flag(false),
		},
		OutOfOrderness:     generator.at("out_of_orderness_bound").duration(0),
		UseSourceWatermark: generator.at("use_source_watermark").flag(false),
		Percentile:         within[float64](percentile.at("value"), precisePercentile, 0, precisePercentile),
	}
	if bound := generator.at("out_of_orderness_bound"); w.OutOfOrderness > 0 && w.OutOfOrderness < time.Second && bound.node.Kind == yson.KindInt {
		bound.warnf(`out_of_orderness_bound is %v, since a bare number counts milliseconds; for seconds write "%ds"`, w.OutOfOrderness, bound.node.Int)
	}
	if idle := generator.block("idle_partitions"); idle.node != nil {
		w.Idle = &IdlePartitions{Duration: idle.at("duration").duration(time.Minute), MaxRatio: value(idle.at("max_ratio"), 0.4)}
		idle.finish()
	}
	if alignment := p.forWorker("watermark_alignment"); alignment.node != nil {
		w.Alignment = &Alignment{
			Group:      alignment.at("group_name").text("default-alignment-group"),
			ReadDelays: durations(alignment.at("read_delays")),
		}
		alignment.at("drift_bound").duration(0)
		alignment.finish()
	}
	percentile.at("delay").duration(0)
	percentile.finish()
	assigner.finish()
	generator.finish("unavailable_partition_groups", "late_data_partitions")
	p.finish()
	return w
}
