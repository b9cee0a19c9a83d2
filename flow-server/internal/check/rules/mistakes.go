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
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checkMistakes reports what Flow accepts, and what then gives wrong results or none.
func (c *checker) checkMistakes() {
	c.checkUnread()
	users := map[location][]user{}
	for _, u := range c.users() {
		where := c.locate(u.path)
		if u.path.Name != "" && !slices.ContainsFunc(users[where], func(other user) bool { return c.reportClash(other, u) }) {
			users[where] = append(users[where], u)
		}
	}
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

// user is a part of the pipeline that names a queue or a table.
type user struct {
	at   *place.Place
	who  string
	path spec.Path
	// kind says what must be at the path, such as "queue".
	kind   string
	writes bool
	// rows and key are nil where they are unknown or there are none.
	rows, key *table.Schema
}

func (c *checker) users() []user {
	all := []user{{at: c.places.Root.At("path"), who: "the pipeline", path: spec.Path{Name: c.Path}, kind: "pipeline"}}
	for p, computation := range c.computations() {
		all = append(all, c.usersIn(p, computation)...)
	}
	return all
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
			add(entry, "sink", "table_path", user{path: sink.Path, kind: "sorted table", rows: rows})
		}
	}
	for entry, manager := range place.Each(p.At("external_state_managers"), "state manager", computation.Managers) {
		add(entry, "state", "path", user{path: manager.Path, kind: "sorted table", key: computation.GroupBy})
	}
	for entry, joiner := range place.Each(p.At("external_state_joiners"), "joiner", computation.Joiners) {
		if joiner.Class == spec.SimpleJoiner {
			add(entry, "joined state", "path", user{path: joiner.Path, kind: "sorted table", key: cmp.Or(joiner.KeyOverride, computation.GroupBy)})
		}
	}
	return all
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
	case first.kind == "queue" && first.writes != second.writes:
		return "so the pipeline would read its own results again; give one another name or path"
	case first.key != nil && second.key != nil && !sameKey(first.key, second.key):
		return fmt.Sprintf("and a table cannot have both the key %v and the key %v", first.key, second.key)
	case first.rows == nil || second.rows == nil:
		return ""
	}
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
