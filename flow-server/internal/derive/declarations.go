package derive

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// refuseDeclarations reports what is wrong with one declaration by itself. The check would find most
// of it too, but once for each part of the spec that follows from it, and in the spec's words.
func (d *deriver) refuseDeclarations() {
	judged := map[reflect.Type]bool{}
	refuse := func(e entry, name string, t reflect.Type) {
		err := rules.CheckID(name)
		if err == nil && !judged[t] {
			judged[t], err = true, checkRowStruct(t)
		}
		if err != nil {
			e.errorf("stream %q: %v", name, err)
		}
	}
	for _, source := range d.catalog.Sources {
		refuse(d.root.from(source.Site), source.Name, source.Type)
		if !isRowLike(source.Type) {
			d.root.from(source.Site).errorf("stream %q: a source takes a struct whose yson tags name its columns, not %v", source.Name, source.Type)
		}
	}
	d.eachStep(func(s *step) {
		for _, out := range s.Outputs {
			refuse(s.from(out.Site), out.Stream, out.Type)
		}
		if s.isSource {
			s.refuseKeyedParts()
		}
		s.refuseIdleParts()
	})
}

// isRowLike reports whether a type is meant for a whole row. A pointer has a finding of its own.
func isRowLike(t reflect.Type) bool {
	return infer.NamesColumns(t) || t == plan.RowType || t.Kind() == reflect.Map || t.Kind() == reflect.Pointer
}

// checkRowStruct refuses a type that cannot give a stream its columns, although it seems to.
func checkRowStruct(t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		return fmt.Errorf("a row goes with %v, not with a pointer to it", t.Elem())
	}
	if !infer.NamesColumns(t) {
		return nil
	}
	for _, field := range gotypes.YSON.Fields(t) {
		if table.IsAdded(field.Name) {
			return fmt.Errorf("the name of the column %q is kept for those that flowgo adds; choose another", field.Name)
		}
	}
	_, err := rowcodec.Derive(t)
	return err
}

// refuseKeyedParts reports the first declaration of a flow.Source that needs a key.
func (s *step) refuseKeyedParts() {
	ownKey := slices.IndexFunc(s.Inputs, func(in *driver.Input) bool { return in.KeyColumns != nil })
	external := slices.IndexFunc(s.States, isExternal)
	refuse := func(site, what string) {
		s.from(site).errorf("a flow.Source cannot have %s; make it a flow.Transform", what)
	}
	switch {
	case len(s.Keys) > 0:
		refuse(s.Keys[0].Site, "a key")
	case ownKey >= 0:
		refuse(s.Inputs[ownKey].Site, "a key")
	case len(s.Timers) > 0:
		refuse(s.Timers[0].Site, "timers")
	case len(s.Visitors) > 0:
		refuse(s.Visitors[0].Site, "a key visitor")
	case external >= 0:
		refuse(s.States[external].Site, "an external state")
	}
}

// refuseIdleParts reports handlers that nothing would ever call. A test may run those all the same.
func (s *step) refuseIdleParts() {
	switch {
	case s.d.Alone != nil:
	case len(s.Inputs) > 0 && len(s.inputs) == 0:
		s.from(s.Inputs[0].Site).errorf(`the input names no stream; write flow.NewInput[T](job, "name")`)
	case len(s.inputs) == 0 && !s.has("group_by_schema"):
		s.errorf(`it reads nothing; call flow.NewInput[T](job, "name")`)
	case len(s.Visitors) > 0 && !s.isSource && !s.has("key_visitor_streams") && !slices.ContainsFunc(s.States, isOwn):
		s.from(s.Visitors[0].Site).errorf("a visitor goes through the keys that have state, and there is no flow.NewState")
	}
}
