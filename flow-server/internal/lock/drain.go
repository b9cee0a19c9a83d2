package lock

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const drainCure = "YT_FLOW_GRACEFUL_UPDATE=0 leaves messages in flight, so make this change in a second launch, which drains"

// drain judges the graph and the schemas. Flow stores them only with the messages that are in flight,
// so a change to them is safe unless the update pauses the pipeline instead of draining it.
func (j *judge) drain() {
	j.NeedDrain = slices.Clone(j.old.Undrained)
	if at := (place{[]string{"undrained"}, "all", "the lock"}); j.Paused && len(j.NeedDrain) > 0 {
		j.refuse(at, at.change("undrained", j.NeedDrain...), "has changes to %s that no launch is known to have deployed, and that need a drain; "+
			"unless one has, restore the deployed code's lock, and see what it refuses", strings.Join(j.NeedDrain, ", "))
	}
	for _, name := range unionOf(j.old.Streams, j.Next.Streams) {
		j.drainStream(name)
	}
	for _, id := range unionOf(j.old.Computations, j.Next.Computations) {
		before, after := wiringOf(j.old.Computations, id), wiringOf(j.Next.Computations, id)
		if at := computationPlace(id); before != after {
			j.needDrain(at, at.change("rewire", before, after), fmt.Sprintf("is %s, but was %s, so stored messages may be lost or fail a job", after, before))
		}
	}
	j.NeedDrain = slices.Compact(sorted(j.NeedDrain))
}

func (j *judge) needDrain(at place, change, what string) {
	j.NeedDrain = append(j.NeedDrain, strings.TrimSuffix(at.keys[0], "s")+" "+at.path)
	if j.Paused {
		j.refuse(at, change, "%s; %s", what, drainCure)
	}
}

// drainStream leaves a new stream to the verdict on its producer.
func (j *judge) drainStream(name string) {
	at := place{[]string{"streams", name}, url.QueryEscape(name), fmt.Sprintf("stream %q", name)}
	old, existed := j.old.Streams[name]
	switch now, kept := j.Next.Streams[name]; {
	case !existed:
	case !kept:
		j.needDrain(at, at.change("drop-stream"), "is gone, so its producer's job fails on a stored output")
	case !maps.Equal(old, now):
		changed := slices.DeleteFunc(unionOf(old, now), func(column string) bool { return old[column] == now[column] })
		j.needDrain(at, at.change("reschema", fmt.Sprint(old), fmt.Sprint(now)),
			fmt.Sprintf("changes in the columns %q, which stored outputs lose or get as null, and a required one fails the job", changed))
	}
}

// wiringOf describes a computation's place in the graph.
func wiringOf(computations map[string]Computation, id string) string {
	c, found := computations[id]
	if !found {
		return "absent"
	}
	parts := []string{fmt.Sprintf("reading %q", slices.Concat(c.Sources, c.Inputs)), fmt.Sprintf("writing %q", c.Outputs)}
	if len(c.Key) > 0 {
		parts = append(parts, "keyed by "+spell(c.Key))
	}
	for name, sink := range order.ByKey(c.Sinks) {
		parts = append(parts, fmt.Sprintf("sinking %q to %q", sink.Streams, name))
	}
	return strings.Join(parts, ", ")
}

// newColumns lists the columns that a sink's new streams have, and that none of its old ones had with that type.
func (j *judge) newColumns(before, after []string) (columns []string) {
	for _, stream := range after {
		for name, typ := range order.ByKey(j.Next.Streams[stream]) {
			hadIt := func(old string) bool { return j.old.Streams[old][name] == typ }
			if !table.IsAdded(name) && !slices.ContainsFunc(before, hadIt) {
				columns = append(columns, name)
			}
		}
	}
	return columns
}
