package spec

import (
	"cmp"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Dynamic is the dynamic spec of one computation. Absent nodes are nil.
type Dynamic struct {
	Node *yson.Node

	MaxRows, MaxBytes int
	// MaxKeys is 0 where a batch may hold any number of keys.
	MaxKeys       int
	BatchDuration time.Duration
	// MaxTimers limits the pending timers of one partition.
	MaxTimers int
	// SkipIf is the expression that drops messages before user code sees them, if any.
	SkipIf string
	// Partitions is the desired partition count, or 0 where load decides between the two bounds.
	Partitions, MinPartitions, MaxPartitions int

	// Sources and Visitors have an entry for each stream of that sort in the static spec.
	Sources  map[string]DynamicSource
	Visitors map[string]DynamicVisitor
}

// StartPartitions returns how many partitions a keyed computation has until load changes that.
func (d *Dynamic) StartPartitions() int { return cmp.Or(d.Partitions, d.MinPartitions) }

// DynamicSource is the dynamic spec of a source. The typed settings are those of a [RandomSource].
type DynamicSource struct {
	Parameters *yson.Node
	Partitions int
	// PartitionMessages is negative where a partition never ends.
	PartitionMessages         int
	MessageSizeMean, KeyRange int
}

// DynamicVisitor is the dynamic spec of a key visitor.
type DynamicVisitor struct {
	// Period is the time that one pass over the keys should take.
	Period                time.Duration
	Finite, FullFinalPass bool
}

func (c *Config) readDynamicSpec(p *place.Place) {
	c.Dynamic = overlay(p.At("computations"), "computation", c.Computations, readDynamic)
	overlay(p.At("resources"), "resource", c.Resources, readDynamicResource)
	p.AllowKeys(dynamicSpecTuning)
	p.Finish()
}

// overlay reads the dynamic spec of each static entry, present or not, and reports those that match none.
// The runner still refuses a bad value in such an entry, so it is read too, against the zero S.
func overlay[S, D any](p *place.Place, noun string, static map[string]S, read func(*place.Place, S) D) map[string]D {
	result := make(map[string]D, len(static))
	known := suggest.NewIndex(static)
	p.Map()
	for name, entry := range p.Entries(noun) {
		entry.Map()
		dynamic := read(entry, static[name])
		if known.Has(name) {
			result[name] = dynamic
		} else {
			entry.Unknownf(known.Hint(name), "it is in dynamic_spec but not in spec")
		}
	}
	for name, s := range static {
		if _, given := result[name]; !given {
			result[name] = read(p.Child(name, nil, yson.Position{}), s)
		}
	}
	return result
}

// readDynamic reads the dynamic spec of c, which is nil if the static spec lacks it.
func readDynamic(p *place.Place, c *Computation) *Dynamic {
	p.AllowNull("max_keys_per_batch", "skip_if_expression")
	d := &Dynamic{
		Node:          p.Map(),
		MaxRows:       p.At("max_rows_per_batch").Size(1000),
		MaxBytes:      p.At("max_bytes_per_batch").Size(10 << 20),
		MaxKeys:       int(place.Positive[yson.Size](p.At("max_keys_per_batch"), 0)),
		BatchDuration: p.At("batch_duration").Duration(time.Second),
		MaxTimers:     p.At("timer_store_count_limit").Size(250_000),
		SkipIf:        p.At("skip_if_expression").Text(""),
	}
	d.readParameters(p.Block("parameters"))
	p.AllowKeys(dynamicTuning)
	if c == nil {
		return d
	}
	d.Sources = overlay(p.At("source_streams"), "source", c.Sources, readDynamicSource)
	d.Visitors = overlay(p.At("key_visitor_streams"), "key visitor", c.Visitors, readDynamicVisitor)
	overlay(p.At("sinks"), "sink", c.Sinks, readDynamicSink)
	p.Finish()
	return d
}

// readParameters reads the partition counts. A bound that is given moves the default of the other out of its way.
func (d *Dynamic) readParameters(p *place.Place) {
	const defaultMin, defaultMax = 3, 20_000
	p.AllowKeys(partitionTuning)
	p.AllowNull("desired_partition_count", "min_partition_count", "max_partition_count")
	least, most := p.At("min_partition_count"), p.At("max_partition_count")
	d.Partitions = place.Value(p.At("desired_partition_count"), 0)
	d.MaxPartitions = place.Value(most, max(defaultMax, place.Value(least, 0)))
	d.MinPartitions = place.Value(least, min(defaultMin, d.MaxPartitions))
}

func readDynamicSource(p *place.Place, static Source) DynamicSource {
	parameters := p.Block("parameters")
	p.Allow(place.Flag, "draining")
	p.Finish()
	d := DynamicSource{Parameters: parameters.Map()}
	if keys, stock := sourceTuning[static.Class]; stock {
		place.Struct(keys, place.Keys{"unavailable_threshold": place.Duration})(parameters)
	}
	if static.Class == RandomSource {
		parameters.AllowNull("partition_message_count")
		d.Partitions = parameters.At("partition_count").Size(3)
		d.PartitionMessages = parameters.At("partition_message_count").Size(-1)
		d.MessageSizeMean = parameters.At("message_size_mean").Size(1024)
		d.KeyRange = parameters.At("message_key_range").Size(1024)
	}
	return d
}

func readDynamicSink(p *place.Place, static Sink) *yson.Node {
	parameters := p.Block("parameters")
	p.Finish()
	if keys, known := sinkTuning[static.Class]; known {
		place.Struct(keys)(parameters)
	}
	return parameters.Node
}

func readDynamicVisitor(p *place.Place, _ Visitor) DynamicVisitor {
	defer p.Finish()
	p.AllowKeys(visitorTuning)
	return DynamicVisitor{
		Period:        place.Positive(p.At("period"), 24*time.Hour),
		Finite:        p.At("finite").Flag(true),
		FullFinalPass: p.At("full_final_pass").Flag(true),
	}
}

func readDynamicResource(p *place.Place, r *Resource) *Resource {
	r = cmp.Or(r, &Resource{})
	r.DynamicNode, r.DynamicParameters = p.Map(), p.At("parameters").Map()
	overlay(p.At("file_providers"), "file provider", r.FileProviders, func(_ *place.Place, static *yson.Node) *yson.Node { return static })
	p.Allow(place.Anything, "file_provider_discover_period", "file_provider_update_retry_period", "file_snapshot_min_creation_period",
		"file_snapshot_catalog_max_entries", "file_snapshot_rollout_warning_period")
	for key, hint := range p.UnknownKeys() {
		key.UnknownKeyf("", "unknown key %q%s", key.Key, cmp.Or(hint, "; the resource's own settings go in its parameters"))
	}
	return r
}
