package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checkMistakes reports what Flow accepts, and what then gives wrong results or none.
func (c *checker) checkMistakes() {
	c.checkUnread()
	users := map[location][]user{}
	for _, u := range c.users() {
		where := c.locate(u.path)
		if u.path.Name != "" && !isPlaceholder(u.path) && !slices.ContainsFunc(users[where], func(other user) bool { return c.reportClash(other, u) }) {
			users[where] = append(users[where], u)
		}
	}
}

// isPlaceholder reports whether a path is one that a template leaves to be filled in, such as //<queue>.
func isPlaceholder(path spec.Path) bool {
	return strings.HasPrefix(path.Name, "//<") && strings.HasSuffix(path.Name, ">")
}

func (c *checker) checkUnread() {
	read, advice := c.readStreams(), ""
	for p := range c.computations() {
		for name, at := range p.At("output_stream_ids").Names() {
			if c.options.Mistakes == finding.Error {
				advice = fmt.Sprintf("; read it, or add flow.ToQueue(%q)", name)
			}
			if !read[name] {
				at.Reportf(c.options.Mistakes, "nothing reads the stream %q, so its messages are dropped%s", name, advice)
			}
		}
	}
}

// readStreams marks the streams that a computation or a sink reads.
func (c *checker) readStreams() map[string]bool {
	read := map[string]bool{}
	for _, computation := range c.Computations {
		streams := slices.Clone(computation.Inputs)
		for _, sink := range computation.Sinks {
			streams = append(streams, sink.Inputs...)
		}
		for _, stream := range streams {
			read[stream] = true
		}
	}
	return read
}

// location is where a queue or a table is.
type location struct{ cluster, name string }

func (c *checker) locate(path spec.Path) location {
	return location{clusterName(cmp.Or(path.Cluster, c.Cluster)), path.Name}
}

const sortedTable = "sorted table"

// user is a part of the pipeline that names a queue or a table.
type user struct {
	at   *place.Place
	who  string
	path spec.Path
	// kind says what must be at the path, such as "queue".
	kind   string
	writes bool
	// manages and joins are set for the writer and for the readers of a state.
	manages, joins bool
	// inserts and deletes say what a sink does to its sorted table.
	inserts, deletes bool
	// rows and key are nil where they are unknown or there are none.
	rows, key *table.Schema
}

// users lists joiners last, so that a clash with a table's writer is reported at the joiner.
func (c *checker) users() []user {
	var joiners []user
	all := []user{{at: c.places.Root.At("path"), who: "the pipeline", path: spec.Path{Name: c.Path}, kind: "pipeline"}}
	for p, computation := range c.computations() {
		for _, u := range c.usersIn(p, computation) {
			if u.joins {
				joiners = append(joiners, u)
			} else {
				all = append(all, u)
			}
		}
	}
	return append(all, joiners...)
}

func (c *checker) usersIn(p *place.Place, computation *spec.Computation) (all []user) {
	add := func(entry *place.Place, noun, key string, u user) {
		u.at, u.who = entry.At("parameters", key), fmt.Sprintf("the %s %q of computation %q", noun, entry.Key, p.Key)
		all = append(all, u)
	}
	for entry, source := range place.Each(p.At("source_streams"), "source", computation.Sources) {
		if source.Class == spec.QueueSource {
			add(entry, "source", "queue_path", user{path: source.Path, kind: "queue", rows: c.options.Source(c.Config, p.Key, entry.Key)})
		}
		for _, path := range source.Tables {
			add(entry, "source", "tables", user{path: path, kind: "static table"})
		}
	}
	for entry, sink := range place.Each(p.At("sinks"), "sink", computation.Sinks) {
		rows, _ := c.options.Sink(c.Config, sink) // That has its own finding.
		if sink.IsQueue() {
			add(entry, "sink", "queue_path", user{path: sink.Path, kind: "queue", writes: true, rows: rows})
		} else {
			key := sortedColumns(c.options.Tables[p.Key+"/"+entry.Key])
			add(entry, "sink", "table_path", user{
				path: sink.Path, kind: sortedTable, rows: rows, key: key, inserts: sink.IsTable() && !sink.DeleteRows, deletes: sink.DeleteRows,
			})
		}
	}
	for entry, manager := range place.Each(p.At("external_state_managers"), "state manager", computation.Managers) {
		add(entry, "state", "path", user{path: manager.Path, kind: sortedTable, manages: true, key: computation.GroupBy, rows: c.options.Tables[p.Key+entry.Key]})
	}
	for entry, joiner := range place.Each(p.At("external_state_joiners"), "joiner", computation.Joiners) {
		if joiner.Class == spec.SimpleJoiner {
			key, rows := cmp.Or(joiner.KeyOverride, computation.GroupBy), c.options.Tables[p.Key+entry.Key]
			add(entry, "joined state", "path", user{path: joiner.Path, kind: sortedTable, joins: true, key: key, rows: rows})
		}
	}
	return all
}

// sortedColumns returns the key of a table's schema, or nil if that is unknown.
func sortedColumns(schema *table.Schema) *table.Schema {
	if schema == nil {
		return nil
	}
	return &table.Schema{Columns: slices.DeleteFunc(slices.Clone(schema.Columns), func(column table.Column) bool { return column.SortOrder == "" })}
}

// reportClash reports two users of one path that cannot both be right, and returns whether they are such.
func (c *checker) reportClash(first, second user) bool {
	// A default path is not the cause if the config has chosen the other one.
	if first.kind != "pipeline" && second.at.IsFromCode() && !first.at.IsFromCode() {
		first, second = second, first
	}
	clash := describeClash(first, second)
	if clash != "" {
		second.at.Reportf(c.options.Mistakes, "%q is also the path of %s, %s", second.path.Name, first.who, clash)
	}
	return clash != ""
}

func describeClash(first, second user) string {
	switch {
	case first.kind != second.kind:
		return fmt.Sprintf("which needs a %s there and not a %s; give one another path", first.kind, second.kind)
	case first.manages && !second.joins, second.manages && !first.joins:
		return "" // A state's table has one writer, which is a rule of its own.
	case first.kind == "queue" && first.writes != second.writes:
		return "so the pipeline would read its own results again; give one another name or path"
	case first.key != nil && second.key != nil && !sameKey(first.key, second.key):
		return fmt.Sprintf("and a table cannot have both the key %v and the key %v", first.key, second.key)
	case first.rows == nil || second.rows == nil:
		return ""
	case first.joins == second.joins:
		return describeRowClash(first, second)
	case first.joins:
		return cmp.Or(describeRowClash(first, second), describeUnwritten(second, first))
	}
	return cmp.Or(describeRowClash(first, second), describeUnwritten(first, second))
}

// describeUnwritten names a column that a joiner reads, and that the table's writer does not have.
func describeUnwritten(writer, joiner user) string {
	for _, name := range joiner.rows.Names() {
		if writer.rows.Index(name) < 0 {
			return fmt.Sprintf("and the column %q is joined but never written%s", name, suggest.Hint(name, writer.rows.Names()))
		}
	}
	return ""
}

func describeRowClash(first, second user) string {
	united, err := infer.Unite(infer.Share{From: first.who, Columns: first.rows.Columns}, infer.Share{From: second.who, Columns: second.rows.Columns})
	switch {
	case err != nil:
		return "and it cannot have two schemas: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	case first.writes && len(united.Columns) > min(len(first.rows.Columns), len(second.rows.Columns)):
		return fmt.Sprintf("and a queue cannot have two schemas, %v and %v", first.rows, second.rows)
	}
	return ""
}

func sameKey(a, b *table.Schema) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(a, b table.Column) bool {
		return a.Name == b.Name && a.Expression == b.Expression && a.Type.Base().Equal(*b.Type.Base())
	})
}
