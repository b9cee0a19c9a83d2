package lock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// shapes compares the old and the new shape of one state.
type shapes struct {
	*judge
	// before and after have the fields of each struct by its path, for those that are like it.
	before, after map[string]map[string]Field
	// compared has the pairs of structs that have been met. A struct may contain itself.
	compared map[[2]string]bool
	// hasColumns says that the fields of the state's own struct are the columns of a table.
	hasColumns bool
	// cure says how to replace the state.
	cure string
}

func newShapes(j *judge, old, now State) *shapes {
	s := &shapes{
		judge: j, before: map[string]map[string]Field{}, after: map[string]map[string]Field{}, compared: map[[2]string]bool{},
		hasColumns: now.Table && now.Type != Message, cure: old.replacement(),
	}
	listStructs(s.before, Top, old.Fields)
	listStructs(s.after, Top, now.Fields)
	return s
}

func listStructs(all map[string]map[string]Field, path string, fields map[string]Field) {
	all[path] = fields
	for name, field := range fields {
		listStructs(all, Join(path, name), field.Fields)
	}
}

// compare takes the paths of the two shapes within their states, which differ below a renamed field.
func (s *shapes) compare(at place, old, now Shape, oldPath, newPath string) {
	if !reads(now.Type, old.Type) {
		s.retyped(at, old.Type, now.Type)
		return
	}
	isColumn := s.hasColumns && strings.Count(newPath, "/") <= 1
	if isColumn && old.Type != now.Type && !strings.Contains(now.Type, "]") {
		s.widenedColumn(at, old.Type, now.Type)
	}
	oldPath, newPath = cmp.Or(old.Like, oldPath), cmp.Or(now.Like, newPath)
	if pair := [2]string{oldPath, newPath}; !s.compared[pair] {
		s.compared[pair] = true
		s.compareFields(at, oldPath, newPath)
	}
}

func (s *shapes) retyped(at place, old, now string) {
	consequence := "the stored values would fail their batches or be misread"
	if strings.Contains(now, OwnForm) || strings.Contains(now, OwnCodec) {
		consequence = "unless its methods read the stored values, those would fail their batches or be misread"
	}
	s.refuse(at, at.change("retype", old, now), "is %s, but is stored as %s: %s; %s", now, old, consequence, s.cure)
}

// widenedColumn is stricter than the rule for YSON, since the table's column keeps its type.
func (s *shapes) widenedColumn(at place, old, now string) {
	family := func(typ string) string { return strings.TrimRight(typ, "0123456789") }
	switch {
	case old == "string":
	case strings.HasPrefix(now, "float") && family(old) != family(now):
		s.retyped(at, old, now)
	default:
		s.warn(at, "is %s instead of %s; its column keeps its type, and a value that outgrows that fails its batch or is rounded, so alter the table first", now, old)
	}
}

func (s *shapes) compareFields(at place, oldPath, newPath string) {
	before, after := s.before[oldPath], s.after[newPath]
	readerOf := map[string]string{}
	for name, field := range after {
		for _, stored := range append(slices.Clone(field.Was), name) {
			readerOf[stored] = name
		}
	}
	isColumn := s.hasColumns && newPath == Top
	// sourceOf has the old field whose values each new one gets.
	sourceOf := map[string]string{}
	for name, old := range order.ByKey(before) {
		field := at.child("fields", "field", name)
		s.earlierNames(at, name, old, Join(oldPath, name), readerOf)
		reader, isRead := readerOf[name]
		other, isShared := sourceOf[reader]
		switch {
		case !isRead:
			s.dropField(field, old, Join(oldPath, name))
			s.removedField(field, name, isColumn)
		case isShared:
			s.refuse(field, field.change("merge"), "and %q are both read into %q, so one of the two values is lost; %s", other, reader, s.cure)
		default:
			sourceOf[reader] = name
			s.compare(field, Shape(old), Shape(after[reader]), Join(oldPath, name), Join(newPath, reader))
			s.moveDropped(field.path, Join(at.path, reader))
		}
	}
	for name, now := range order.ByKey(after) {
		if _, existed := sourceOf[name]; !existed {
			s.addedField(at, name, now, Join(newPath, name), isColumn)
		}
	}
}

func (s *shapes) removedField(at place, name string, isColumn bool) {
	cure := "to rename it, add was=" + name + " to the new field's tag"
	if _, err := strconv.Atoi(name); err == nil || isColumn {
		cure = "keep it, or convert the state with flow.From"
	}
	s.refuse(at, at.change("drop-field"), "is gone, which orphans its stored values: under another name it starts at zero for every key; %s", cure)
}

// earlierNames wants each of them to be read as before, since a key that has not changed still has one.
func (s *shapes) earlierNames(owner place, name string, old Field, oldPath string, readerOf map[string]string) {
	reader, isRead := readerOf[name]
	for _, earlier := range old.Was {
		at := owner.child("fields", "field", name)
		at.path = Join(owner.path, earlier)
		switch other, stillRead := readerOf[earlier]; {
		case !stillRead:
			s.dropField(at, old, oldPath)
			if isRead {
				s.refuse(at, at.change("drop-field"), "no longer reads its earlier name, so it starts at zero for every key that has not changed since; keep was=%s in its tag", earlier)
			}
		case isRead && other != reader:
			s.refuse(at, at.change("reuse"), "is still stored as %q for some keys, and another field would now get those values; keep was=%[1]s, and choose another name", earlier)
		}
	}
}

func (s *shapes) addedField(owner place, name string, now Field, newPath string, isColumn bool) {
	for _, stored := range append(slices.Clone(now.Was), name) {
		s.revivedField(owner.child("fields", "field", stored), now, newPath)
	}
	if isColumn {
		s.warn(owner, "has the new column %q; the job fails unless its table has that, so alter the table first", name)
	}
}

// wider lists the types that can hold every value of a type, and read it from the same bytes.
var wider = map[string]string{
	"int8":    "int16 int32 int64 float32 float64",
	"int16":   "int32 int64 float32 float64",
	"int32":   "int64 float64",
	"uint8":   "uint16 uint32 uint64 int16 int32 int64 float32 float64",
	"uint16":  "uint32 uint64 int32 int64 float32 float64",
	"uint32":  "uint64 int64 float64",
	"sint32":  "sint64",
	"float32": "float64",
	"string":  "bytes",
}

// reads reports whether a type gets all that was stored as another, the fields of structs aside.
func reads(now, stored string) bool {
	if now == stored {
		return true
	}
	newOuter, newInner, newNests := strings.Cut(now, "]")
	oldOuter, oldInner, oldNests := strings.Cut(stored, "]")
	if !newNests || !oldNests {
		return slices.Contains(strings.Fields(wider[stored]), now)
	}
	return holds(newOuter, oldOuter) && reads(newInner, oldInner)
}

// holds is reads for the start of a list, an array or a map, up to its closing bracket.
func holds(now, stored string) bool {
	if now == stored {
		return true
	}
	if newKey, isMap := strings.CutPrefix(now, "map["); isMap {
		oldKey, wasMap := strings.CutPrefix(stored, "map[")
		return wasMap && reads(newKey, oldKey)
	}
	oldLength, err := strconv.Atoi(strings.TrimPrefix(stored, "["))
	newLength, _ := strconv.Atoi(strings.TrimPrefix(now, "["))
	return err == nil && (now == "[" || newLength > oldLength)
}
