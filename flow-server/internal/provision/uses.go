package provision

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// kind says what must be at a path. compare.awk knows these words.
type kind string

const (
	queue       kind = "queue"
	consumer    kind = "consumer"
	producer    kind = "producer"
	sortedTable kind = "sorted table"
	staticTable kind = "static table"
	// anyNode is a folder, or what a class of the user's own works with.
	anyNode kind = "node"
)

// location is where an object is. The pipeline's own cluster always has the name that its config gives it.
type location struct{ cluster, path string }

// use is what one part of the pipeline needs at a path.
type use struct {
	who  string
	at   location
	kind kind

	columns []column
	// key names the key columns, or is nil if they are not known. Unless it is exact, their order
	// does not matter, and computed columns may be added.
	key      []string
	exactKey bool
	// writes is set if the part writes rows, or with deletes their keys. Unless unknown is set, they have just the columns above.
	writes, deletes bool
	// nullable is set if a row may be written with every column null.
	nullable bool
	tablets  int
	// consumer must be registered, for a source.
	consumer *location

	// unknown says why the columns are not all known, and obstacle why nothing may be created even if they are.
	unknown, obstacle string
}

// survey lists what a pipeline uses.
type survey struct {
	check.Report
	uses []use
	// notes are about the parts whose needs cannot be told at all.
	notes []string
}

func takeSurvey(report check.Report) *survey {
	s := &survey{Report: report}
	for id, computation := range order.ByKey(report.Config.Computations) {
		for name, source := range order.ByKey(computation.Sources) {
			s.addSource(s.part(id, "source_streams", "source", name), source)
		}
		for name, sink := range order.ByKey(computation.Sinks) {
			s.addSink(s.part(id, "sinks", "sink", name), sink)
		}
		for name, manager := range order.ByKey(computation.Managers) {
			s.addManager(s.part(id, "external_state_managers", "state", name), manager)
		}
		for name, joiner := range order.ByKey(computation.Joiners) {
			s.addJoiner(s.part(id, "external_state_joiners", "joined state", name), joiner)
		}
	}
	return s
}

// part is a source, a sink or a state of a computation.
type part struct {
	id, name, who string
	computation   *spec.Computation
	parameters    *yson.Node
}

func (s *survey) part(id, section, noun, name string) part {
	return part{
		id: id, name: name, who: fmt.Sprintf("the %s %q of computation %q", noun, name, id), computation: s.Config.Computations[id],
		parameters: cmp.Or(s.Config.Root.Get("spec", "computations", id, section, name, "parameters"), &yson.Node{}),
	}
}

// add notes a use on each cluster that its path names.
func (s *survey) add(u use, path spec.Path) {
	if path.Clusters != nil {
		u.obstacle = cmp.Or(u.obstacle, "its path names a list of clusters, and the config does not say how they share it")
	} else {
		path.Clusters = []string{path.Cluster}
	}
	for _, cluster := range path.Clusters {
		u.at = s.locate(spec.Path{Cluster: cluster, Name: path.Name})
		s.uses = append(s.uses, u)
	}
}

// nodeOf matches a path up to any list of columns or rows.
var nodeOf = regexp.MustCompile(`(?s)^(?:[^\\{[]|\\.?)*`)

func (s *survey) locate(path spec.Path) location {
	address := s.Config.Address()
	host := strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
	if path.Cluster == "" || path.Cluster == address || path.Cluster == host || strings.HasPrefix(host, path.Cluster+".") {
		path.Cluster = s.Config.Cluster
	}
	return location{path.Cluster, nodeOf.FindString(path.Name)}
}

const filledByOthers = "it holds the pipeline's input, which something else must put there"

func (s *survey) addSource(p part, source spec.Source) {
	u := use{who: p.who, columns: s.sourceColumns(p)}
	switch source.Class {
	case spec.RandomSource:
	case spec.QueueSource:
		if s.Source(s.Config, p.id, p.name) == nil {
			u.unknown = p.who + " is not read into a struct, so its columns are not known"
		}
		u.kind, u.consumer = queue, new(s.locate(source.Consumer))
		u.columns = append(u.columns, queueColumns(source.MetaColumn)...)
		s.add(u, source.Path)
		s.add(fixedUse(p.who, consumer, consumerColumns()), source.Consumer)
	case spec.StaticTableSource:
		u.kind, u.obstacle = staticTable, filledByOthers
		for _, path := range source.Tables {
			s.add(u, path)
		}
		if source.Path.Name != "" {
			s.add(use{who: p.who, kind: anyNode, obstacle: "it is a folder of input tables, which something else must put there"}, source.Path)
		}
	default:
		s.addForeign(p, fmt.Sprintf("has the class %q", source.Class))
	}
}

func (s *survey) addSink(p part, sink spec.Sink) {
	if !sink.IsQueue() && !sink.IsTable() {
		s.addForeign(p, fmt.Sprintf("has the class %q", sink.Class))
		return
	}
	u := use{who: p.who, writes: true}
	rows, _ := s.Sink(s.Config, sink) // Streams that disagree have a finding of their own.
	if rows == nil {
		u.unknown = "the columns that " + p.who + " writes are not known"
	} else {
		u.columns = writtenColumns(rows)
	}
	if sink.IsQueue() {
		u.setQueue(p, sink)
	} else {
		u.setSortedTable(p, sink, s.Tables[p.id+"/"+p.name])
	}
	switch sink.Class {
	case spec.SyncQueueSink, spec.SyncTableSink:
		// These write in the pipeline's own transaction, whatever cluster the path names.
		sink.Path = spec.Path{Name: sink.Path.Name}
	case spec.AsyncQueueSink:
		s.add(fixedUse(p.who, producer, producerColumns()), sink.Producer)
	}
	s.add(u, sink.Path)
}

func (u *use) setQueue(p part, sink spec.Sink) {
	u.kind = queue
	if count := p.parameters.Get("tablet_count"); count != nil {
		_, _ = count.Decode(&u.tablets) // flow_server refuses what is not a number.
	}
	if sink.MetaColumn != "" {
		// A heartbeat fills only this column.
		u.columns, u.nullable = append(u.columns, exactly(optional(sink.MetaColumn, table.Any))), true
	}
}

// setSortedTable takes the key from the schema that the code declares, which is nil if only the config has the sink.
func (u *use) setSortedTable(p part, sink spec.Sink, declared *table.Schema) {
	u.kind, u.deletes = sortedTable, sink.DeleteRows
	for _, c := range cmp.Or(declared, &table.Schema{}).Columns {
		if c.SortOrder != "" && c.Expression == "" { // A hash is there for a joiner, which asks for it itself.
			u.key = append(u.key, c.Name)
		}
	}
	for _, name := range cmp.Or(p.parameters.Get("aggregate_columns"), &yson.Node{}).Items {
		if i := slices.IndexFunc(u.columns, func(c column) bool { return c.Name == name.Text }); i >= 0 {
			u.columns[i].aggregated = true
			u.obstacle = fmt.Sprintf("%s aggregates the column %q, and no config says by which function", p.who, name.Text)
		}
	}
}

func (s *survey) addManager(p part, manager spec.Manager) {
	if manager.Class != spec.SimpleManager {
		s.addForeignState(p, manager.Class)
		return
	}
	u := s.stateUse(p, p.computation.GroupBy)
	u.writes = true
	// A manager writes in the pipeline's own transaction too.
	s.add(u, spec.Path{Name: manager.Path.Name})
}

func (s *survey) addJoiner(p part, joiner spec.Joiner) {
	key := cmp.Or(joiner.KeyOverride, p.computation.GroupBy)
	switch joiner.Class {
	case spec.SimpleJoiner:
		s.add(s.stateUse(p, key), joiner.Path)
	case spec.VisitorJoiner:
		s.add(use{who: p.who, kind: staticTable, columns: s.stateColumns(p), obstacle: filledByOthers}, joiner.Path)
	default:
		s.addForeignState(p, joiner.Class)
	}
}

func (s *survey) stateUse(p part, key *table.Schema) use {
	u := use{who: p.who, kind: sortedTable, key: key.Names(), exactKey: true}
	for _, c := range key.Columns {
		u.columns = append(u.columns, exactly(c))
	}
	values := s.stateColumns(p)
	if values == nil {
		u.unknown = p.who + " is not a struct of this program's with columns outside the key, so those are not known"
	}
	u.columns = append(u.columns, values...)
	return u
}

func (s *survey) addForeignState(p part, class string) {
	what := fmt.Sprintf("has the class %q", class)
	if message := s.ProtoTypes[p.id+p.name]; message != "" {
		what = fmt.Sprintf("keeps the protobuf message %q with the class %q", message, class)
	}
	s.addForeign(p, what)
}

// addForeign looks for the paths among the parameters of a class that we do not know.
func (s *survey) addForeign(p part, what string) {
	reason, before := p.who+" "+what+", whose needs are not known", len(s.uses)
	for _, parameter := range p.parameters.Pairs {
		named := parameter.Key == "path" || strings.HasSuffix(parameter.Key, "_path")
		if path := spec.PathIn(parameter.Value); named && strings.HasPrefix(path.Name, "//") {
			s.add(use{who: p.who, kind: anyNode, obstacle: reason}, path)
		}
	}
	if len(s.uses) == before {
		s.notes = append(s.notes, reason+", so nothing is created or verified for it")
	}
}

// fixedUse is that of a table whose schema YTsaurus lays down.
func fixedUse(who string, kind kind, columns []table.Column) use {
	u := use{who: who, kind: kind, exactKey: true, writes: true}
	for _, c := range columns {
		u.columns = append(u.columns, exactly(c))
		if c.SortOrder != "" {
			u.key = append(u.key, c.Name)
		}
	}
	return u
}
