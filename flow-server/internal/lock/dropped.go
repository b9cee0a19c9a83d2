package lock

import (
	"cmp"
	"maps"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// What was dropped stays stored, and is read again if its name returns. So the lock keeps its whole shape.

func (j *judge) dropState(path string, old State) {
	old.From = ""
	j.Next.Dropped[path] = Dropped(old)
}

// dropField takes the path of the field within its state.
func (s *shapes) dropField(at place, old Field, oldPath string) {
	old.Was = nil // Each earlier name is dropped by itself.
	s.Next.Dropped[at.path] = Dropped{Shape: Shape(s.detach(old, oldPath, Top, map[string]string{}))}
}

// detach copies a field so that it refers to no struct outside itself. copied has the new path of each struct so far.
func (s *shapes) detach(field Field, oldPath, newPath string, copied map[string]string) Field {
	oldPath = cmp.Or(field.Like, oldPath)
	field.Like, field.Fields = copied[oldPath], nil
	if field.Like != "" || IsTooDeep(newPath) {
		return field
	}
	copied[oldPath] = newPath
	field.Fields = map[string]Field{}
	for name, inner := range order.ByKey(s.before[oldPath]) {
		field.Fields[name] = s.detach(inner, Join(oldPath, name), Join(newPath, name), copied)
	}
	return field
}

// moveDropped has what was dropped inside a field follow that to its new name.
func (j *judge) moveDropped(oldPath, newPath string) {
	if oldPath == newPath {
		return
	}
	moved := map[string]Dropped{}
	for path, dropped := range j.Next.Dropped {
		if rest, isInside := strings.CutPrefix(path, oldPath+"/"); isInside {
			moved[newPath+"/"+rest] = dropped
			delete(j.Next.Dropped, path)
		}
	}
	maps.Copy(j.Next.Dropped, moved)
}

func (j *judge) revivedState(at place, now State) {
	if old, readsOn := j.revive(&at, now.Type); readsOn {
		j.state(at, old, now)
	}
}

// revivedField takes the path of the field within its state.
func (s *shapes) revivedField(at place, now Field, newPath string) {
	if old, readsOn := s.revive(&at, now.Type); readsOn {
		inner := *s
		inner.before, inner.compared = map[string]map[string]Field{}, map[[2]string]bool{}
		listStructs(inner.before, Top, old.Fields)
		inner.compare(at, old.Shape, Shape(now), Top, newPath)
	}
}

// revive judges a new state or field, whose name may still have data from before. If its type can read
// such data, the caller goes on to compare the insides, and the place's label then says why.
func (j *judge) revive(at *place, typ string) (old State, readsOn bool) {
	dropped, wasDropped := j.old.Dropped[at.path]
	delete(j.Next.Dropped, at.path)
	switch {
	case !wasDropped:
		return State{}, false
	case !reads(typ, dropped.Type):
		j.refuse(*at, at.change("retype", dropped.Type, typ),
			"is %s, but was %s before it was dropped; the values that are still stored would fail their batches or be misread; choose another name", typ, dropped.Type)
		return State{}, false
	}
	j.warn(*at, "was dropped before, and the values that are still stored under its name come back into use")
	at.label += " (dropped before)"
	return State(dropped), true
}
