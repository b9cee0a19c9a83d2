package worker

import (
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
)

// Source is a source stream of the pipeline.
type Source struct {
	Name string // "computation/source"
	// Random is set for a source that makes its own rows.
	Random bool
	// Schema is that of the rows that the caller supplies. Without one the source cannot be fed.
	Schema *public.Schema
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
	given          *table.Schema // the model of Schema
	spec           spec.Source
	stream         *stream
	metaColumn     int      // or -1
	givenWriteTime int      // where the caller's columns have the write_time_column, or -1
	added          []string // the system columns that follow the caller's
	partitions     []*partition
	scratch        []table.Value
	generating     bool // a random source has taken its settings
}

// partition is one ordered part of a source.
type partition struct {
	index    int
	key      string
	job      *job
	queue    []record
	held     []heldRow   // come before the queue
	table    *tableTimes // of a static table
	backlog  bool        // it is fed from a file that has not ended
	origin   uint64      // the number that its ids start with, or 0 before it is fed
	offset   uint64      // of the next row to be pushed
	lastRead time.Time
	align    uint64
	latest   uint64 // the greatest event time among its outputs
	promised uint64 // the watermark that the rows themselves gave, or 0
	closed   bool

	// Space that one read leaves to the next.
	records []record
	ids     []byte
}

// makeRoom grows the queue. Once all rows have been published, nothing points into its memory any more.
func (p *partition) makeRoom(rows int) {
	if p.isEmpty() {
		p.records = slices.Grow(p.records[:0], rows)
		p.queue = p.records
	}
	p.queue = slices.Grow(p.queue, rows)
}

func (p *partition) isEmpty() bool { return len(p.queue) == 0 && len(p.held) == 0 }

// record is a row that waits to be read. A heartbeat is hidden.
type record struct {
	message
	offset, watermark uint64
}

func (w *Worker) addSource(s *stream, settings spec.Source) {
	s.source = &source{Source: Source{Name: s.name, Random: settings.Class == spec.RandomSource}, spec: settings, stream: s, metaColumn: -1, givenWriteTime: -1}
	w.sources = append(w.sources, s.source)
	s.source.grow(1, w.clock)
}

// grow gives the source at least count partitions.
func (s *source) grow(count int, now time.Time) {
	c := s.stream.owner
	for index := len(s.partitions); index < count; index++ {
		key := []table.Value{{Type: table.ValueString, Bytes: []byte(s.stream.local)}, {Type: table.ValueInt64, Bits: uint64(index)}}
		if s.Random {
			key = key[1:]
		}
		p := &partition{index: index, key: string(table.AppendRow(nil, key)), job: newJob(c), lastRead: now}
		p.job.partition, p.job.source = p, s.stream
		s.partitions = append(s.partitions, p)
		c.jobs = append(c.jobs, p.job)
	}
}

func (s *source) keySchema() *table.Schema {
	columns := []table.Column{optional("source", table.String), optional("partition", table.Int64)}
	if s.Random {
		columns = columns[1:]
	}
	return &table.Schema{Columns: columns}
}

// reads reports whether the partition passes the partition_filter.
func (s *source) reads(p *partition) bool {
	return s.spec.Partitions == nil || slices.ContainsFunc(s.spec.Partitions, func(r [2]int) bool { return r[0] <= p.index && p.index < r[1] })
}

// planSourceSchema settles the columns that the caller supplies, and the system columns that the worker adds to them.
func (p *planner) planSourceSchema(s *source) {
	c := s.stream.owner
	s.given = p.schemas.Source(p.config, c.name, s.stream.local)
	if s.given == nil {
		return
	}
	if p.options.Sources[s.Name] == nil {
		// The schema may be that of a passthrough's output, whose system columns are the worker's to fill.
		s.given = selectColumns(s.given, func(c table.Column) bool { return !strings.HasPrefix(c.Name, "$") })
	}
	p.planWriteTime(s)
	s.Schema = opaque.Wrap(s.given)
	s.stream.schema = &table.Schema{Columns: slices.Clone(s.given.Columns)}
	if s.spec.Class == spec.QueueSource {
		s.metaColumn = s.given.Index(s.spec.MetaColumn)
	}
	for _, column := range s.systemColumns() {
		dropped := c.spec.Class.IsPassthrough() && c.dynamic.SkipIf == "" && p.schemas.Stream(p.config, c.spec.Outputs[0]).Index(column.Name) < 0
		if s.given.Index(column.Name) < 0 && !dropped {
			s.added = append(s.added, column.Name)
			s.stream.schema.Columns = append(s.stream.schema.Columns, column)
		}
	}
}

func (s *source) systemColumns() (columns []table.Column) {
	switch s.spec.Class {
	case spec.QueueSource:
		columns = append(columns, optional("$tablet_index", table.Int64), optional("$row_index", table.Int64), optional("$timestamp", table.Uint64))
	case spec.StaticTableSource:
		columns = append(columns, optional("$sequence_number", table.Int64))
	}
	if s.spec.WriteTimeColumn != "" {
		columns = append(columns, optional(s.spec.WriteTimeColumn, table.Uint64))
	}
	return columns
}

// planWriteTime allows for a schema that has the write_time_column because the code reads it. The rows must leave it empty.
func (p *planner) planWriteTime(s *source) {
	s.givenWriteTime = s.given.Index(s.spec.WriteTimeColumn)
	if s.givenWriteTime < 0 {
		return
	}
	if column := s.given.Columns[s.givenWriteTime]; column.Type.ValueType() != table.ValueUint64 {
		p.places.Computation(s.stream.owner.name).At("source_streams", s.stream.local, "parameters", "write_time_column").Errorf(
			"write_time_column adds %q as a uint64, but the rows of source %q have it as %v", column.Name, s.stream.local, column.Type)
	}
	s.given = &table.Schema{Columns: slices.Clone(s.given.Columns)}
	s.given.Columns[s.givenWriteTime] = optional(s.spec.WriteTimeColumn, table.Uint64)
}

// number gives a partition the origin of its ids. With one for good, a row's id does not depend on where
// batches are cut or a run is suspended, and so neither does its dead letter.
func (w *Worker) number(p *partition) {
	if p.origin == 0 {
		p.origin = w.nextSeq()
	}
}

// numberAll goes in a fixed order, whichever partitions have rows in this run.
func (w *Worker) numberAll() {
	for _, s := range w.sources {
		for _, p := range s.partitions {
			w.number(p)
		}
	}
}

// readSources hands the next rows of every partition to its job, and counts them. It reports whether any partition moved on.
func (w *Worker) readSources(c *computation) (count int32, moved bool, err error) {
	for _, s := range c.sources {
		for _, p := range s.source.partitions {
			released, err := w.releaseHeld(c, p)
			if err != nil {
				return 0, true, err
			}
			mayRead := len(p.queue) > 0 && p.awaited() <= c.threshold()
			moved = moved || released || mayRead
			if !mayRead {
				continue
			}
			if count, err = w.read(p, c, count); err != nil {
				return 0, true, err
			}
		}
	}
	return count, moved, nil
}

// read hands the partition's next rows to its job.
func (w *Worker) read(p *partition, c *computation, rank int32) (int32, error) {
	records := p.queue[:min(len(p.queue), c.dynamic.MaxRows)]
	p.queue = p.queue[len(records):]
	p.lastRead = w.clock
	earliest := uint64(infinity)
	for i := range records {
		earliest = min(earliest, records[i].system)
	}
	p.align = max(p.align, earliest)
	prefix := appendID(nil, seqText(p.origin), p.job.source)
	ids := p.ids[:0]
	holds := c.holdsOutputs()
	for i := range records {
		r := &records[i]
		if holds {
			p.held = append(p.held, heldRow{record: r, rank: rank})
		} else {
			p.promised = max(p.promised, r.watermark)
		}
		if r.hidden {
			continue
		}
		start := len(ids)
		ids = append(appendLex(append(ids, prefix...), r.offset), ":00"...)
		r.id, r.align = ids[start:], p.align
		if c.filter != nil {
			skip, err := w.skips(c, &r.message)
			if err != nil {
				return 0, err
			}
			if skip {
				continue
			}
		}
		p.job.inputs = append(p.job.inputs, input{&r.message, p.key, rank})
		rank++
	}
	p.ids = ids
	return rank, nil
}
