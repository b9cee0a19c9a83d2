package lock

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// asset is a source or a table. It outlasts its computation, and passes to another when that is renamed.
type asset struct {
	source, table string
	// inputs tells apart the tables that several computations have under one name.
	inputs string
}

func (c Computation) assets() (assets []asset) {
	for _, stream := range c.Sources {
		assets = append(assets, asset{source: cmp.Or(c.Reads, stream)})
	}
	for name, state := range c.States {
		if state.Table {
			assets = append(assets, asset{table: name}, asset{table: name, inputs: fmt.Sprint(c.Inputs)})
		}
	}
	return assets
}

// heirsOf returns, for each asset, the first computation that has it now and did not before.
func heirsOf(old, now *Lock) map[asset]string {
	heirs := map[asset]string{}
	for id, c := range order.ByKey(now.Computations) {
		had := old.Computations[id].assets()
		for _, a := range c.assets() {
			isNew := !slices.Contains(had, asset{source: a.source, table: a.table})
			if isNew && heirs[a] == "" {
				heirs[a] = id
			}
		}
	}
	return heirs
}

// sources lets a source move to another computation, as it does when that is renamed. It then resumes from its consumer.
func (j *judge) sources(at place, before, after Computation) {
	internal, _ := keptStates(before, after)
	for _, stream := range before.Sources {
		name := cmp.Or(before.Reads, stream)
		source := at.child("sources", "source", name)
		switch heir, reader := j.heirs[asset{source: name}], j.derivedReader(before); {
		case slices.Contains(after.Sources, stream):
		case heir != "" && internal == nil:
		case heir != "":
			j.refuse(source, source.change("drop-source"), "moves to %q, so Flow deletes its partitions' state %q; leave the source in this computation", heir, internal)
		case reader != "" && internal == nil:
			j.warn(source, "gives way to %q, which starts where its consumer stands; give that the same queue_path and consumer_path", reader)
		default:
			j.refuse(source, source.change("drop-source"), "is gone, so Flow deletes its offsets and its partitions' state: under another name, "+
				"reading starts where that one's consumer stands, and rows can repeat; keep the name, and choose the queue with queue_path")
		}
	}
}

// derivedReader returns the reader that derivation has added in place of one that a full config had, or "".
// Its source is named after the stream that both write, so it cannot keep the old name.
func (j *judge) derivedReader(before Computation) string {
	if before.Reads != "" || len(before.Outputs) != 1 {
		return ""
	}
	if id := j.heirs[asset{source: before.Outputs[0]}]; j.Next.Computations[id].Reads != "" {
		return id
	}
	return ""
}

// movedTables follows each table that a computation has given up. A table stays usable whoever manages it.
func (j *judge) movedTables(at place, before, after Computation) {
	for name, old := range order.ByKey(before.States) {
		if _, kept := after.States[name]; kept || !old.Table {
			continue
		}
		state := at.child("states", "state", name)
		id := cmp.Or(j.heirs[asset{table: name, inputs: fmt.Sprint(before.Inputs)}], j.heirs[asset{table: name}])
		if id == "" {
			j.removedState(state, name, before, after)
			continue
		}
		heir := j.Next.Computations[id]
		j.state(state, old, heir.States[name])
		if !haveSameColumns(before.Key, heir.Key) {
			j.refuse(state, state.change("rekey", spell(before.Key), spell(heir.Key)),
				"moves to %q, which is keyed by %s instead of %s, so its table fails the job; keep the key, or use a new table", id, spell(heir.Key), spell(before.Key))
		}
	}
}
