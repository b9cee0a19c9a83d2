package worker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// Row is one input row. The worker keeps Data, so it must not be reused.
type Row struct {
	Data []byte
	// EventTime defaults to the time in the row's queue meta or that of its static table, or else to the write time.
	// An event_timestamp_assigner overrides it.
	EventTime time.Time
	// WriteTime defaults to the clock. A later time moves the clock.
	WriteTime time.Time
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
	if s.source != nil && s.source.spec.Class == spec.StaticTableSource {
		s.source.grow(partition+1, w.clock)
		p := s.source.partitions[partition]
		s.source.openTable(p, "")
		p.table.err = nil // Pushed rows belong to no table, unless the config names one.
	}
	return w.push(s, partition, rows)
}

func (w *Worker) findInput(name string) (*stream, error) {
	s, err := w.find("source or stream without a producer", name, (*stream).takesRows)
	switch {
	case err != nil:
		return nil, err
	case s.schema == nil:
		return nil, &MissingSchemaError{"source", s.name}
	case s.closed:
		return nil, fmt.Errorf("the input of %q has ended", name)
	}
	return s, nil
}

func (w *Worker) push(s *stream, index int, rows []Row) error {
	if s.source == nil {
		return w.inject(s, rows, s.deliver)
	}
	s.source.grow(index+1, w.clock)
	p := s.source.partitions[index]
	if !s.source.reads(p) {
		return nil
	}
	w.number(p)
	p.makeRoom(len(rows))
	var payloads []byte
	for _, row := range rows {
		r := record{offset: p.offset}
		var err error
		if p.table != nil {
			err = p.table.stamp(&row)
		}
		if err == nil {
			err = w.admit(&r.message, s, s.source.given, row)
		}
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
func (w *Worker) inject(s *stream, rows []Row, deliver func(*message)) error {
	origin := seqText(w.nextSeq())
	for i, row := range rows {
		m := &message{id: appendLex(appendID(nil, origin, s), uint64(i))}
		if err := w.admit(m, s, s.schema, row); err != nil {
			return fmt.Errorf("stream %q, row %d: %w", s.name, i+1, err)
		}
		if w.clockFollowsEvents() {
			w.moveTo(toTime(m.event))
		}
		deliver(m)
	}
	return nil
}

// admit checks a row from outside and gives it its times.
func (w *Worker) admit(m *message, s *stream, schema *table.Schema, row Row) (err error) {
	if err := logical.Validate(schema, row.Data); err != nil {
		return err
	}
	m.stream, m.payload, m.system = s, row.Data, w.now()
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
	w.moveTo(row.WriteTime)
	return nil
}

// complete applies a row's queue meta and adds the system columns, appending the new payload to payloads.
func (s *source) complete(r *record, p *partition, row Row, payloads []byte) ([]byte, error) {
	if s.metaColumn < 0 && s.givenWriteTime < 0 && len(s.added) == 0 {
		return payloads, nil
	}
	s.scratch = rowkey.Cells(s.scratch[:0], row.Data)
	if s.metaColumn >= 0 && s.scratch[s.metaColumn].Type != table.ValueNull {
		if err := r.applyMeta(s.scratch[s.metaColumn].Bytes, row); err != nil && !s.spec.IgnoreMalformedMeta {
			return nil, fmt.Errorf("malformed queue meta in column %q: %w", s.spec.MetaColumn, err)
		}
	}
	writeTime := table.Value{Type: table.ValueUint64, Bits: r.system * 1000}
	if s.givenWriteTime >= 0 {
		if s.scratch[s.givenWriteTime].Bits != 0 {
			return nil, fmt.Errorf("the row has a column %q already, so write_time_column cannot add it", s.spec.WriteTimeColumn)
		}
		s.scratch[s.givenWriteTime] = writeTime
	}
	for _, name := range s.added {
		value := table.Value{Type: table.ValueInt64, Bits: r.offset}
		switch name {
		case s.spec.WriteTimeColumn:
			value = writeTime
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
