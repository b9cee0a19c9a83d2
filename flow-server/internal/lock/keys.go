package lock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// key judges a computation's group_by_schema. Flow stores a key as its values alone, the hash included.
func (j *judge) key(at place, before, after Computation) {
	internal, tables := keptStates(before, after)
	at.keys = append(slices.Clip(at.keys), "key")
	old, now := spell(before.Key), spell(after.Key)
	const cure = "keep the key, or add a computation with the new one beside this"
	if !haveSameValues(before.Key, after.Key) {
		if harm := harmOfNewKey(internal, tables, order.Keys(before.Timers)); harm != "" {
			j.refuse(at, at.change("rekey", old, now), "is keyed by %s instead of %s, so %s; %s", now, old, harm, cure)
		}
		return
	}
	if switched := j.switchedColumn(before, after); switched != "" && len(internal)+len(tables)+len(before.Timers) > 0 {
		j.refuse(at, at.change("rekey", switched), "is keyed by %s, so the stored keys are orphaned, or pass their state and timers to new keys that equal them; %s", switched, cure)
	} else if tables != nil && !haveSameColumns(before.Key, after.Key) {
		j.refuse(at, at.change("rekey", old, now), "is keyed by %s instead of %s, so %s; keep the key, or use new tables", now, old, harmOfNewKey(nil, tables, nil))
	}
}

func keptStates(before, after Computation) (internal, tables []string) {
	for name, state := range order.ByKey(before.States) {
		if _, kept := after.States[name]; kept && state.Table {
			tables = append(tables, name)
		} else if kept {
			internal = append(internal, name)
		}
	}
	return internal, tables
}

func harmOfNewKey(internal, tables, timers []string) string {
	var harms []string
	if len(internal) > 0 {
		harms = append(harms, fmt.Sprintf("every key's state %q is orphaned and starts empty", internal))
	}
	if len(tables) > 0 {
		harms = append(harms, fmt.Sprintf("the tables %q with the old key fail the job", tables))
	}
	if len(timers) > 0 {
		harms = append(harms, fmt.Sprintf("a pending timer of %q fires under its old key or fails the job at every start", timers))
	}
	return strings.Join(harms, ", and ")
}

// spell returns a key for people, such as (hash uint64 = farm_hash(word), word string).
func spell(key []KeyColumn) string {
	var columns []string
	for _, column := range key {
		text := column.Name + " " + column.Type
		if column.Expression != "" {
			text += " = " + column.Expression
		}
		columns = append(columns, text)
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

// alike gives one name to the column types that store a value in the same way. Those of time differ in their units.
var alike = map[string]string{
	"int8": "int64", "int16": "int64", "int32": "int64",
	"uint8": "uint64", "uint16": "uint64", "uint32": "uint64",
	"utf8": "string",
}

// haveSameValues reports whether two keys differ at most in the names of their columns.
func haveSameValues(a, b []KeyColumn) bool { return slices.Equal(unnamed(a), unnamed(b)) }

// haveSameColumns reports whether one table fits two keys. Their expressions may be spelled differently.
func haveSameColumns(a, b []KeyColumn) bool {
	return haveSameValues(a, b) && slices.EqualFunc(a, b, func(x, y KeyColumn) bool { return x.Name == y.Name && x.Type == y.Type })
}

func unnamed(key []KeyColumn) (columns []KeyColumn) {
	var names []string
	for _, column := range key {
		names = append(names, column.Name)
	}
	for _, column := range key {
		if common, found := alike[column.Type]; found {
			column.Type = common
		}
		columns = append(columns, KeyColumn{Type: column.Type, Expression: spec.ByPosition(column.Expression, names)})
	}
	return columns
}

// switchedColumn describes a key column that is now another column of an input, or returns "". Flow
// cannot tell that from a new name, but the streams can: a renamed column leaves its old name unused.
func (j *judge) switchedColumn(before, after Computation) string {
	for _, input := range after.Inputs {
		source, known := input, slices.Contains(before.Inputs, input)
		if !known && len(before.Inputs) > 0 && !sharesInput(before, after) {
			source, known = before.Inputs[0], true // The stream has been renamed.
		}
		if !known {
			continue
		}
		old, now := before.keyIn(source), after.keyIn(input)
		for i := range min(len(old), len(now)) {
			_, oldStays := j.Next.Streams[input][old[i]]
			_, newExisted := j.old.Streams[source][now[i]]
			if old[i] != now[i] && (oldStays || newExisted) {
				return fmt.Sprintf("the column %q of %q instead of %q", now[i], input, old[i])
			}
		}
	}
	return ""
}

func sharesInput(a, b Computation) bool {
	return slices.ContainsFunc(a.Inputs, func(input string) bool { return slices.Contains(b.Inputs, input) })
}

// keyIn returns the names that an input has for the key's plain columns.
func (c Computation) keyIn(input string) (names []string) {
	if own, found := c.KeyedBy[input]; found {
		return own
	}
	for _, column := range c.Key {
		if column.Expression == "" {
			names = append(names, column.Name)
		}
	}
	return names
}
