package lock

import (
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

const (
	// ownPrefix starts the names of the states and timers that the SDK declares for itself.
	ownPrefix = "flowgo_"
	// operatorSetting is the setting in which an operator gives its kind.
	operatorSetting = ownPrefix + "operator"
)

// replacement says how to get a state of another shape in place of this one.
func (s State) replacement() string {
	if s.Settings[operatorSetting] != "" {
		return "add an operator with a new name, and keep this one until it holds nothing that you need"
	}
	return "give the state a new name, and convert the old one with flow.From"
}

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
			j.revivedState(state, now)
		case old.Table, strings.HasPrefix(name, ownPrefix):
			// A table may have moved. The SDK's own state only lists timers, which have their own verdict.
		default:
			j.removedState(state, name, before, after)
		}
	}
}

func (j *judge) removedState(at place, name string, before, after Computation) {
	old, change := before.States[name], at.change("drop-state")
	j.dropState(at.path, old)
	if kind := old.Settings[operatorSetting]; kind != "" {
		j.refuse(at, change, "is gone, which orphans all that the %s operator of that name holds: under another name, every key starts empty; "+
			"keep the operator and its name until it holds nothing that you need", kind)
		return
	}
	if successor := successorOf(name, before); successor != "" {
		j.refuse(at, change, "is gone, which loses the value of every key that has not moved to %q yet; keep flow.From(%q, ...)", successor, name)
		return
	}
	earlier := old.From
	if _, back := after.States[earlier]; back {
		j.refuse(at, change, "is gone, which loses the value of every key that has moved to it; to roll back, give %q a migration with flow.From(%q, ...)", earlier, name)
		return
	}
	unless := ""
	if old.Table {
		unless = " unless the config gives that the same path"
	}
	j.refuse(at, change, "is gone, which orphans its values: under another name, every key starts empty%s; keep the name, or give the new state flow.From(%q, ...)", unless, name)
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

func (j *judge) state(at place, old, now State) {
	if old.Table != now.Table {
		j.refuse(at, at.change("move"), "moves between Flow's own store and a table, and nothing is copied; give it a new name and flow.From")
		return
	}
	if was, is := old.Settings[operatorSetting], now.Settings[operatorSetting]; was != "" && was != is {
		j.refuse(at, at.change("retype", was, is), "was stored by the %s operator, and other code would misread or refuse its values; %s", was, old.replacement())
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
				"keep the setting; to change it, %s", is, value, old.replacement())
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
