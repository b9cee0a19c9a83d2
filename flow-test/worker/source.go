package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// Source is a source stream of the pipeline.
type Source struct {
	Name  string // "computation/source"
	Class string
	// Schema is that of the rows that the caller supplies. Without one the source cannot be fed.
	Schema *table.Schema
}

// Row is one input row. The worker keeps Data, so it must not be reused.
type Row struct {
	Data []byte
	// EventTime defaults to the time in the row's queue meta, or else to the write time.
	// An event_timestamp_assigner overrides it.
	EventTime time.Time
	// WriteTime defaults to the clock. A later time moves the clock.
	WriteTime time.Time
}

// Sources returns the sources, sorted by name.
func (w *Worker) Sources() []*Source {
	var sources []*Source
	for _, s := range w.sources {
		sources = append(sources, &s.Source)
	}
	slices.SortFunc(sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	return sources
}

type source struct {
	Source
	spec       spec.Source
	stream     *stream
	metaColumn int      // or -1
	added      []string // the system columns that follow the caller's
	partitions []*partition
	scratch    []table.Value
}

// partition is one ordered part of a source.
type partition struct {
	index    int
	key      string
	job      *job
	queue    []record
	offset   uint64 // of the next row to be pushed
	lastRead uint64
	align    uint64
	latest   uint64 // the greatest event time among its outputs
	promised uint64 // the watermark that the rows themselves gave, or 0
	closed   bool
}

// record is a row that waits to be read. A heartbeat is hidden.
type record struct {
	message
	offset, watermark uint64
}

func (w *Worker) addSource(s *stream, settings spec.Source) {
	s.source = &source{Source: Source{s.name, settings.Class, w.options.Sources[s.name]}, spec: settings, stream: s, metaColumn: -1}
	if settings.Class == spec.RandomSource {
		s.source.Schema = &table.Schema{Columns: []table.Column{optional("key", table.String), optional("data", table.String)}}
	}
	w.sources = append(w.sources, s.source)
	s.source.grow(1, w.now)
}

// grow gives the source at least count partitions.
func (s *source) grow(count int, now uint64) {
	c := s.stream.owner
	for index := len(s.partitions); index < count; index++ {
		key := []table.Value{{Type: table.ValueString, Bytes: []byte(s.stream.local)}, {Type: table.ValueInt64, Bits: uint64(index)}}
		if s.Class == spec.RandomSource {
			key = key[1:]
		}
		p := &partition{index: index, key: string(table.AppendRow(nil, key)), job: newJob(c), lastRead: now}
		p.job.partition, p.job.source = p, s.stream
		s.partitions, c.jobs = append(s.partitions, p), append(c.jobs, p.job)
	}
}

func (s *source) keySchema() *table.Schema {
	columns := []table.Column{optional("source", table.String), optional("partition", table.Int64)}
	if s.Class == spec.RandomSource {
		columns = columns[1:]
	}
	return &table.Schema{Columns: columns}
}

// reads reports whether the partition passes the partition_filter.
func (s *source) reads(p *partition) bool {
	return s.spec.Partitions == nil || slices.ContainsFunc(s.spec.Partitions, func(r [2]int) bool { return r[0] <= p.index && p.index < r[1] })
}

func (s *source) planSchema(f *faults) {
	c := s.stream.owner
	var copiedTo *table.Schema
	if c.spec.Class.IsPassthrough() && len(c.outputs) > 0 {
		copiedTo = c.outputs[0].schema
	}
	if s.Schema == nil && copiedTo != nil {
		s.Schema = selectColumns(copiedTo, func(c table.Column) bool { return !strings.HasPrefix(c.Name, "$") })
	}
	if s.Schema == nil {
		return
	}
	s.stream.schema = selectColumns(s.Schema, func(table.Column) bool { return true })
	if s.Class != spec.QueueSource {
		return
	}
	for _, column := range []table.Column{optional("$tablet_index", table.Int64), optional("$row_index", table.Int64), optional("$timestamp", table.Uint64)} {
		// A passthrough would only drop the column again.
		if s.Schema.Index(column.Name) < 0 && (copiedTo == nil || copiedTo.Index(column.Name) >= 0) {
			s.added, s.stream.schema.Columns = append(s.added, column.Name), append(s.stream.schema.Columns, column)
		}
	}
	if s.metaColumn = s.Schema.Index(s.spec.MetaColumn); s.metaColumn >= 0 {
		if kind := s.Schema.Columns[s.metaColumn].Type; kind.ValueType() != table.ValueAny && kind.ValueType() != table.ValueString {
			f.addf("source %q: the queue meta column %q must be any or string, not %v", s.Name, s.spec.MetaColumn, kind)
		}
	}
}

// Push queues rows for a partition of a source, or for a stream without a producer, whose only partition
// is 0. Nothing runs before [Worker.Settle]. A source's watermark follows its rows; a stream's moves only
// through [Worker.AdvanceWatermark]. The rows before a bad one stay queued.
func (w *Worker) Push(name string, partition int, rows ...Row) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.findInput(name)
	if err != nil {
		return err
	}
	if partition < 0 || partition >= maxPartitions || s.source == nil && partition > 0 {
		return fmt.Errorf("%q cannot have a partition %d", name, partition)
	}
	return w.push(s, partition, rows)
}

func (w *Worker) findInput(name string) (*stream, error) {
	s, err := w.find("source or stream without a producer", name, (*stream).takesRows)
	switch {
	case err != nil:
		return nil, err
	case s.schema == nil:
		return nil, &MissingSchemaError{"source", name}
	case s.closed:
		return nil, fmt.Errorf("the input of %q has ended", name)
	}
	return s, nil
}

func (w *Worker) push(s *stream, index int, rows []Row) error {
	if s.source == nil {
		return w.inject(s, rows)
	}
	s.source.grow(index+1, w.now)
	p := s.source.partitions[index]
	if !s.source.reads(p) {
		return nil
	}
	p.queue = slices.Grow(p.queue, len(rows))
	var payloads []byte
	for _, row := range rows {
		r := record{offset: p.offset}
		err := w.admit(&r.message, s, s.source.Schema, row)
		if err == nil {
			payloads, err = s.source.complete(&r, p, row, payloads)
		}
		if err != nil {
			return fmt.Errorf("source %q, partition %d, row %d: %w", s.name, index, p.offset+1, err)
		}
		p.queue = append(p.queue, r)
		p.offset++
	}
	return nil
}

// inject publishes rows as the missing producer of a stream would.
func (w *Worker) inject(s *stream, rows []Row) error {
	origin := seqText(w.nextSeq())
	for i, row := range rows {
		m := &message{id: appendLex(appendID(nil, origin, s), uint64(i))}
		if err := w.admit(m, s, s.schema, row); err != nil {
			return fmt.Errorf("stream %q, row %d: %w", s.name, i+1, err)
		}
		if w.clockFollowsEvents() {
			w.now = max(w.now, m.event)
		}
		s.deliver(m)
	}
	return nil
}

func (w *Worker) clockFollowsEvents() bool { return w.options.Start.IsZero() }

// admit checks a row from outside and gives it its times.
func (w *Worker) admit(m *message, s *stream, schema *table.Schema, row Row) (err error) {
	if err := schema.Validate(row.Data); err != nil {
		return err
	}
	m.stream, m.payload, m.system = s, row.Data, w.now
	if !row.WriteTime.IsZero() {
		if m.system, err = timestamp(row.WriteTime); err != nil {
			return fmt.Errorf("write time: %w", err)
		}
	}
	m.event, m.align = m.system, m.system
	if !row.EventTime.IsZero() {
		if m.event, err = timestamp(row.EventTime); err != nil {
			return fmt.Errorf("event time: %w", err)
		}
	}
	w.now = max(w.now, m.system)
	return nil
}

// complete applies a row's queue meta and adds the system columns, appending the new payload to payloads.
func (s *source) complete(r *record, p *partition, row Row, payloads []byte) (_ []byte, err error) {
	if s.metaColumn < 0 && len(s.added) == 0 {
		return payloads, nil
	}
	if s.scratch, err = table.DecodeRow(s.scratch[:0], row.Data); err != nil {
		return nil, err
	}
	if s.metaColumn >= 0 && s.scratch[s.metaColumn].Type != table.ValueNull {
		if err := r.applyMeta(s.scratch[s.metaColumn].Bytes, row); err != nil && !s.spec.IgnoreMalformedMeta {
			return nil, fmt.Errorf("malformed queue meta in column %q: %w", s.spec.MetaColumn, err)
		}
	}
	for _, name := range s.added {
		value := table.Value{Type: table.ValueInt64, Bits: r.offset}
		switch name {
		case "$tablet_index":
			value.Bits = uint64(p.index)
		case "$timestamp":
			value = table.Value{Type: table.ValueUint64, Bits: r.system << 30} // YTsaurus counts within a second in the low bits
		}
		s.scratch = append(s.scratch, value)
	}
	start := len(payloads)
	payloads = table.AppendRow(payloads, s.scratch)
	r.payload = slices.Clip(payloads[start:])
	return payloads, nil
}

func (r *record) applyMeta(data []byte, row Row) error {
	var meta struct {
		Event     uint64  `yson:"event_timestamp"`
		Deltas    []int64 `yson:"event_timestamp_deltas"`
		Watermark uint64  `yson:"event_watermark"`
		Heartbeat bool    `yson:"pure_heartbeat"`
	}
	n, err := yson.Parse(data)
	if err == nil {
		_, err = n.Decode(&meta)
	}
	if err != nil {
		return err
	}
	if meta.Event != 0 && len(meta.Deltas) > 0 {
		meta.Event += uint64(meta.Deltas[0])
	}
	if latest := max(meta.Event, meta.Watermark); latest > maxTimestamp {
		return fmt.Errorf("%d is not a time in seconds", latest)
	}
	if row.EventTime.IsZero() {
		r.event = cmp.Or(meta.Event, r.event)
	}
	r.watermark, r.hidden = meta.Watermark, meta.Heartbeat
	return nil
}

// read hands the partition's next rows to its job.
func (w *Worker) read(p *partition, c *computation, rank int32) int32 {
	records := p.queue[:min(len(p.queue), c.dynamic.MaxRows)]
	if p.queue = p.queue[len(records):]; len(records) == 0 {
		return rank
	}
	p.lastRead = w.now
	first := slices.MinFunc(records, func(a, b record) int { return cmp.Compare(a.system, b.system) })
	p.align = max(p.align, first.system)
	prefix := appendID(nil, seqText(w.nextSeq()), first.stream)
	ids := make([]byte, 0, len(records)*(len(prefix)+12))
	for i := range records {
		r := &records[i]
		if p.promised = max(p.promised, r.watermark); r.hidden {
			continue
		}
		start := len(ids)
		ids = append(appendLex(append(ids, prefix...), r.offset), ":00"...)
		r.id, r.align = ids[start:], p.align
		p.job.inputs = append(p.job.inputs, input{&r.message, p.key, rank})
		rank++
	}
	return rank
}

// watermark returns the least event watermark of the partitions, and whether all have been read to their end.
func (s *source) watermark(now uint64) (watermark uint64, drained bool) {
	strategy := s.stream.owner.spec.Watermarks
	all, busy := uint64(infinity), uint64(infinity)
	total, open, idle := 0, 0, 0
	for _, p := range s.partitions {
		if !s.reads(p) {
			continue
		}
		if total++; (p.closed || s.stream.closed) && len(p.queue) == 0 {
			continue
		}
		open++
		reached := earlier(p.latest, seconds(strategy.OutOfOrderness))
		if strategy.UseSourceWatermark || p.promised != 0 && p.promised < reached {
			reached = p.promised
		}
		all = min(all, reached)
		if strategy.Idle != nil && len(p.queue) == 0 && now-p.lastRead >= seconds(strategy.Idle.Duration) {
			idle++
		} else {
			busy = min(busy, reached)
		}
	}
	switch {
	case open == 0:
		return 0, total > 0 || s.stream.closed
	case idle > 0 && idle < total && float64(idle) <= strategy.Idle.MaxRatio*float64(total):
		return min(busy, now), false
	}
	return all, false
}
