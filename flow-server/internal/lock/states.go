package lock

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

func (j *judge) states(at place, before, after Computation) {
	for _, name := range unionOf(before.States, after.States) {
		state := at.child("states", "state", name)
		old, existed := before.States[name]
		now, kept := after.States[name]
		switch {
		case existed && kept:
			j.state(state, old, now)
			j.migration(state, name, before, after)
		case kept:
			j.revived(state, now.Type)
		case !old.Table:
			j.removedState(state, name, before, after)
		}
	}
}

func (j *judge) removedState(at place, name string, before, after Computation) {
	j.Next.Dropped[at.path] = before.States[name].Type
	change := at.change("drop-state")
	if successor := successorOf(name, before); successor != "" {
		j.refuse(at, change, "is gone, which loses the value of every key that has not moved to %q yet; keep flow.From(%q, ...)", successor, name)
		return
	}
	earlier := before.States[name].From
	if _, back := after.States[earlier]; back {
		j.refuse(at, change, "is gone, which loses the value of every key that has moved to it; to roll back, give %q a migration with flow.From(%q, ...)", earlier, name)
		return
	}
	j.refuse(at, change, "is gone, which orphans its values: under another name, every key starts empty; keep the name, or give the new state flow.From(%q, ...)", name)
}

// successorOf returns the state that migrates from the named one, or "".
func successorOf(name string, c Computation) string {
	for successor, state := range order.ByKey(c.States) {
		if state.From == name {
			return successor
		}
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
		id := j.heir(func(c Computation) bool { return c.States[name].Table })
		if id == "" {
			j.removedState(state, name, before, after)
			continue
		}
		heir := j.Next.Computations[id]
		j.state(state, old, heir.States[name])
		if !slices.Equal(before.Key, heir.Key) {
			j.refuse(state, state.change("rekey", spell(before.Key), spell(heir.Key)),
				"moves to %q, which is keyed by %s instead of %s, so its table fails the job; keep the key, or use a new table", id, spell(heir.Key), spell(before.Key))
		}
	}
}

func (j *judge) state(at place, old, now State) {
	if old.Table != now.Table {
		j.refuse(at, at.change("move"), "moves between Flow's own store and a table, and nothing is copied; give it a new name and flow.From")
		return
	}
	newShapes(j, old, now).compare(at, old.Shape, now.Shape, Top, Top)
	for name, value := range order.ByKey(old.Settings) {
		setting := at.child("settings", "setting", name)
		if given, kept := now.Settings[name]; !kept || given != value {
			is := "gone"
			if kept {
				is = fmt.Sprintf("%q", given)
			}
			j.refuse(setting, setting.change("reshape", value, is), "is %s, but the stored values were made with %q and would be misread or refused; "+
				"keep the setting, or give the state a new name", is, value)
		}
	}
}

// migration judges where the values of a state that both locks have are going.
func (j *judge) migration(at place, name string, before, after Computation) {
	was, is := successorOf(name, before), successorOf(name, after)
	_, successorExisted := before.States[is]
	_, successorKept := after.States[was]
	switch {
	case was != "" && is == "" && successorKept && !inOneChain(name, was, after):
		j.refuse(at, at.change("stop-migration"), "no longer migrates, so every key that has not moved to %q yet starts empty there; keep flow.From(%q, ...)", was, name)
	case is != was && successorExisted && !inOneChain(name, is, before):
		j.refuse(at, at.change("merge"), "now migrates to %q, which has values of its own, so a key that has both loses this one; migrate to a new name", is)
	}
}

// inOneChain reports whether one of two states migrates to the other, in any number of steps. A key then has at most one of them.
func inOneChain(a, b string, c Computation) bool {
	return migratesFrom(a, b, c) || migratesFrom(b, a, c)
}

func migratesFrom(name, earlier string, c Computation) bool {
	for range len(c.States) {
		name = c.States[name].From
		if name == earlier {
			return true
		}
	}
	return false
}

// revived judges a new state or field, whose name may still have data from before.
func (j *judge) revived(at place, typ string) {
	stored, wasDropped := j.old.Dropped[at.path]
	delete(j.Next.Dropped, at.path)
	switch {
	case !wasDropped:
	case reads(typ, stored):
		j.warn(at, "was dropped before, and the values that are still stored under its name come back into use")
	default:
		j.refuse(at, at.change("retype", stored, typ), "is %s, but was %s before it was dropped; the values that are still stored would fail their batches or be misread; choose another name", typ, stored)
	}
}
