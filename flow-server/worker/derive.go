package worker

import (
	"bytes"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
	"github.com/flowgo/flowgo/flow-server/worker/internal/response"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// result is what a batch does once it is committed.
type result struct {
	outputs   []message // the job's messages and timers of this step, those of earlier batches included
	ids       []byte
	writes    []write
	families  [][]int // the parents of the outputs, if the run is observed
	cpu       time.Duration
	tally     []string
	unlimited bool // limit_by_system_timestamp would have cut an event time, had the clock not followed it
}

// deriver turns a response into a result, holding it to the rules of a real worker.
type deriver struct {
	batch
	result
	c            *computation
	swift        bool
	clockFollows bool // the clock keeps up with the event times of these outputs
	observed     bool // the outputs' parents are kept
	idsMayRepeat bool // some id is not made from a counter

	parents     []int     // of the current group, as positions in the batch
	lineages    []lineage // of the current group, for the streams that it has written to so far
	cursor      int       // with positions, where find looks
	positions   map[string]int
	counts      []uint32             // swift outputs so far, by parent and stream
	groupCounts []uint32             // the same for a group with several parents, by stream
	latest      map[*uint32]suffixed // for an ordered sink, the last output that each of counts has counted

	// For the assigner: the stream of the latest output, the position of its column, and scratch space.
	assigned       *stream
	assignedColumn int
	cells          []table.Value
}

func newDeriver(b batch, clockFollowsEvents bool) *deriver {
	c := b.job.computation
	d := &deriver{batch: b, c: c, swift: c.spec.Class.IsSwift(), clockFollows: clockFollowsEvents && c.spec.Class.IsSource()}
	d.outputs, d.ids, d.writes = b.job.outputs, b.job.ids, b.call.writes[:0]
	if d.swift {
		d.counts, d.groupCounts = make([]uint32, len(b.inputs)*len(c.outputs)), make([]uint32, len(c.outputs))
	}
	return d
}

// checkIDs holds the outputs to distinct ids.
func (d *deriver) checkIDs() error {
	if !d.idsMayRepeat {
		return nil
	}
	seen := map[string]bool{}
	for _, m := range d.outputs[len(d.job.outputs):] {
		if m.hidden {
			continue
		}
		if seen[string(m.id)] {
			return client.Aborted("two outputs share the id %s: the same parents gave stream %q the same suffix or payload twice, "+
				"or several parents were named in two groups", m.id, m.stream.name)
		}
		seen[string(m.id)] = true
	}
	return nil
}

// copyInputs does a passthrough's work.
func (d *deriver) copyInputs() error {
	var row []byte
	for i, in := range d.inputs {
		payload := in.payload
		if projection := d.c.copies[in.stream]; projection != nil {
			var err error
			if row, err = projection.Append(row[:0], payload); err != nil {
				return fmt.Errorf("message %s does not fit stream %q: %w", in.id, d.c.outputs[0].name, err)
			}
			payload = d.job.keep(row)
		}
		d.parents, d.lineages = append(d.parents[:0], i), d.lineages[:0]
		if err := d.emit(0, response.Message{Payload: payload}, response.Suffix{}, false); err != nil {
			return err
		}
	}
	return d.checkIDs()
}

func (d *deriver) applyResponse(r *response.Response) error {
	d.cpu = time.Duration(max(r.Metrics.GetCpuTimeNs(), 0))
	d.tally = d.call.tally
	g := &d.call.group
	for _, data := range r.Groups {
		if err := g.Parse(data); err != nil {
			return err
		}
		if err := d.applyGroup(g); err != nil {
			return err
		}
	}
	if err := d.applyStates(r); err != nil {
		return err
	}
	return d.checkIDs()
}

func (d *deriver) applyGroup(g *response.Group) error {
	if err := d.findParents(g.Parents); err != nil {
		return err
	}
	d.ignoreNewerFields(g)
	if err := d.checkLists(g); err != nil {
		return err
	}
	clear(d.groupCounts)
	for i := range g.Messages {
		if err := d.applyMessage(g, i); err != nil {
			return err
		}
	}
	for _, t := range g.Timers {
		if err := d.setTimer(t); err != nil {
			return err
		}
	}
	return nil
}

// ignoreNewerFields drops what a worker of the chosen version would not read.
func (d *deriver) ignoreNewerFields(g *response.Group) {
	version := d.c.spec.FlowVersion
	if !version.Has(spec.IDSuffixes) {
		g.Suffixes = g.Suffixes[:0]
	}
	if !version.Has(spec.DropsUndistributed) && d.job.source == nil {
		g.Distribute = g.Distribute[:0]
	}
}

// checkLists holds the lists that go with a group's messages to their number.
func (d *deriver) checkLists(g *response.Group) error {
	switch messages, flags, suffixes := len(g.Messages), len(g.Distribute), len(g.Suffixes); {
	case suffixes != 0 && suffixes != messages:
		return client.Rejected("a group has %d message_id_suffixes for %d messages", suffixes, messages)
	case flags != 0 && flags != messages && d.c.spec.Class == spec.TransformSource:
		return client.Rejected("a group has %d distribute flags for %d messages", flags, messages)
	case flags != 0 && flags < messages:
		return client.Aborted("a group has %d distribute flags for %d messages", flags, messages)
	}
	return nil
}

func (d *deriver) applyMessage(g *response.Group, i int) error {
	m, hidden := g.Messages[i], len(g.Distribute) > 0 && !g.Distribute[i]
	if hidden && d.job.source == nil {
		return nil // only in a source does it count, for the watermark
	}
	index, err := d.checkPayload(m)
	if err != nil {
		return err
	}
	m.Payload = d.job.keep(m.Payload)
	var idSuffix response.Suffix
	if len(g.Suffixes) > 0 {
		idSuffix = g.Suffixes[i]
	}
	return d.emit(index, m, idSuffix, hidden)
}

func (d *deriver) findParents(ids [][]byte) error {
	d.parents, d.lineages = d.parents[:0], d.lineages[:0]
	for _, id := range ids {
		at, found := d.find(id)
		if !found {
			return &client.Violation{Rule: fmt.Sprintf("the parent id %.200q is not the id of an input of the batch", id), Aborts: d.swift}
		}
		d.parents = append(d.parents, at)
	}
	return nil
}

// find looks an id up. Parents usually come in the order of the inputs, which needs no index.
func (d *deriver) find(id []byte) (int, bool) {
	if d.positions == nil {
		for ; d.cursor < len(d.inputs); d.cursor++ {
			if bytes.Equal(d.inputs[d.cursor].id, id) {
				return d.cursor, true
			}
		}
		d.positions = make(map[string]int, len(d.inputs))
		for i, in := range d.inputs {
			d.positions[string(in.id)] = i
		}
	}
	at, found := d.positions[string(id)]
	return at, found
}

// checkPayload returns the position of a message's stream among the outputs.
func (d *deriver) checkPayload(m response.Message) (int, error) {
	for index, s := range d.c.outputs {
		if d.job.outputID(index) != m.SpecID {
			continue
		}
		if err := limits.CheckJSONDepth(s.schema, s.jsonColumns, m.Payload); err != nil {
			return 0, fmt.Errorf("a message for stream %q: %w", s.name, err)
		}
		err := logical.Validate(s.schema, m.Payload)
		if err == nil {
			return index, nil
		}
		_, malformed := table.DecodeRow(nil, m.Payload)
		return 0, &client.Violation{Rule: fmt.Sprintf("a payload does not fit stream %q: %v", s.name, err), Aborts: malformed != nil}
	}
	hint := ""
	if d.job.source != nil {
		hint = "; a source's batch numbers its streams afresh"
	}
	return 0, client.Rejected("the stream_spec_id %d is not that of an output stream%s", m.SpecID, hint)
}

// descend adds an item with this lineage to the outputs.
func (d *deriver) descend(l *lineage, event uint64) (*message, error) {
	s := l.stream
	d.outputs = append(d.outputs, message{})
	m := &d.outputs[len(d.outputs)-1]
	m.stream, m.event, m.system, m.align = s, l.event, d.now, d.now
	switch {
	case len(d.parents) == 0:
		return nil, client.Rejected("an output for stream %q has no parents", s.local)
	case len(l.kept) == 0:
		parent := d.inputs[d.parents[0]]
		return nil, client.Rejected("an output for stream %q derives from %s of stream %q, which streams_dependency does not list for it",
			s.local, parent.id, parent.stream.local)
	}
	m.rank = d.inputs[l.kept[0]].rank
	if d.observed {
		m.family = d.family(l)
	}
	if event != 0 {
		m.event = event
	}
	return m, nil
}

// emit adds a message for the output stream at index, as a child of the current parents.
func (d *deriver) emit(index int, raw response.Message, idSuffix response.Suffix, hidden bool) error {
	l := d.lineageOf(d.c.outputs[index])
	m, err := d.descend(l, raw.Event)
	if err != nil {
		return err
	}
	m.payload, m.hidden = raw.Payload, hidden
	switch {
	case d.swift:
		err = d.stampSwift(m, l, index, idSuffix)
	case idSuffix.Mode != pb.SuffixMode_SUFFIX_MODE_SEQUENCE_NUMBER:
		err = client.Rejected("an output for stream %q has an id suffix, which only swift computations may set", m.stream.name)
	default:
		d.stampFresh(m)
	}
	if err != nil {
		return err
	}
	if err := limits.CheckSize(m.id, m.stream.local, m.stream.schema, m.payload, d.c.spec.MaxMessageSize); err != nil {
		return err
	}
	return d.assignEventTime(m, d.inputs[l.kept[0]].id)
}

func (d *deriver) setTimer(raw response.Timer) error {
	s := d.c.local[string(raw.Stream)]
	if len(raw.Stream) == 0 && len(d.c.timers) == 1 {
		s = d.c.timers[0]
	}
	switch {
	case d.c.spec.Class != spec.Transform:
		return client.Rejected("only a transform may set timers")
	case s == nil && len(raw.Stream) == 0:
		return client.Rejected("a timer names no stream, and the computation has %d timer streams", len(d.c.timers))
	case s == nil || s.timers == nil:
		return client.Rejected("a timer names %.200q, which is not a timer stream of the computation", raw.Stream)
	case raw.Trigger == 0 || raw.Trigger == infinity || raw.Event == infinity:
		return client.Rejected("a timer of stream %q has a trigger of 0, or an infinite time", s.local)
	}
	l := d.lineageOf(s)
	t, err := d.descend(l, raw.Event)
	if err != nil {
		return err
	}
	t.key, t.trigger = d.inputs[l.kept[0]].key, raw.Trigger
	if l.otherKey >= 0 {
		return client.Rejected("a timer of stream %q has parents with different keys, %s and %s",
			s.local, table.FormatRow([]byte(t.key)), table.FormatRow([]byte(d.inputs[l.otherKey].key)))
	}
	l.fired.rearm(t)
	if t.stalls > maxStalls {
		return fmt.Errorf("the pipeline does not settle: the timer of stream %q and key %s was set again for the same time %d times in a row",
			s.local, table.FormatRow([]byte(t.key)), maxStalls)
	}
	d.stampFresh(t)
	return nil
}
