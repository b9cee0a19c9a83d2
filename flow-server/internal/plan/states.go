package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// State is a declared state, with where the spec says that it lives.
type State struct {
	*driver.State
	Kind wire.StateKind
	// Opaque stores values as plain bytes. It is nil for a table's state that must be a row.
	Opaque *statecodec.Codec
	// Joiner is zero unless the state is joined.
	Joiner spec.Joiner
}

func (p *Plan) addStates() {
	for _, declared := range p.Declared.States {
		s := &State{State: declared}
		if s.Joined {
			s.Kind, s.Joiner = wire.Joined, p.Spec.Joiners[s.Name]
			p.checkJoined(s)
		} else {
			s.Kind = p.placeState(s.Name)
		}
		var err error
		s.Opaque, err = statecodec.Opaque(s.Type, s.Kind == wire.Internal)
		if err == nil && s.Opaque == nil {
			err = cmp.Or(rowcodec.CheckRowType(s.Type, !s.Joined), refuseRenamedColumns(s.Type))
		}
		if err != nil {
			p.fault(p.pathOfState(s.Name), "state %q: %w", s.Name, err)
		}
		p.States = append(p.States, s)
	}
}

// refuseRenamedColumns is for the row of a table, which has each value under one name only.
func refuseRenamedColumns(t reflect.Type) error {
	if !gotypes.IsRecord(t) {
		return nil
	}
	for _, field := range gotypes.YSON.Fields(t) {
		if earlier := field.EarlierNames(); earlier != nil {
			return fmt.Errorf("the field %s is a column of a table, which a tag cannot rename; keep the tag %q, or move to a new table with flow.From", field.GoName, earlier[0])
		}
	}
	return nil
}

func (p *Plan) pathOfState(name string) path {
	if _, external := p.Spec.Managers[name]; external {
		return path{"external_state_managers", name}
	}
	if _, joined := p.Spec.Joiners[name]; joined {
		return path{"external_state_joiners", name}
	}
	return path{"parameters", "internal_states", name}
}

// placeState finds a writable state in the spec.
func (p *Plan) placeState(name string) wire.StateKind {
	if slices.ContainsFunc(p.States, func(other *State) bool { return other.Name == name }) {
		p.fault(p.pathOfState(name), "the code declares the state %q twice", name)
	}
	_, external := p.Spec.Managers[name]
	_, joined := p.Spec.Joiners[name]
	switch {
	case p.Swift:
		p.fault(path{"computation_class_name"}, "the code has the state %q, but the Swift classes have no state", name)
	case external && p.Spec.Class != spec.Transform:
		p.fault(path{"computation_class_name"}, "the code has the external state %q, but only the class %s can write one", name, spec.Transform)
	case external:
		return wire.External
	case joined:
		p.fault(path{"external_state_joiners", name}, "the state %q is a joiner, which is read-only; use flow.NewJoined", name)
	case !slices.Contains(p.Spec.InternalStates, name):
		known := append(order.Keys(p.Spec.Managers), p.Spec.InternalStates...)
		p.fault(path{"parameters", "internal_states"}, "the code has the state %q, which is in neither parameters.internal_states nor external_state_managers%s", name, Choices(name, known))
	}
	return wire.Internal
}

func (p *Plan) checkJoined(s *State) {
	_, inSpec := p.Spec.Joiners[s.Name]
	switch given := cmp.Or(s.Joiner.KeyOverride, p.Spec.GroupBy).PlainNames(); {
	case p.Swift:
		p.fault(path{"computation_class_name"}, "the code joins the state %q, but the Swift classes have no state", s.Name)
	case !inSpec:
		p.fault(path{"external_state_joiners"}, "the code joins the state %q, which is not in external_state_joiners%s", s.Name, Choices(s.Name, order.Keys(p.Spec.Joiners)))
	case s.JoinColumns != nil && !sameNames(s.JoinColumns, given):
		p.fault(path{"external_state_joiners", s.Name, "join_on"}, "the code joins %q by %q (%s), but the spec by %q", s.Name, s.JoinColumns, s.Site, given)
	}
}

// RowCodec returns the codec of the state as a row of a table with these non-key columns.
func (s *State) RowCodec(schema *table.Schema) (*statecodec.Codec, error) {
	if s.Opaque != nil && s.Opaque.ProtoType != "" {
		return nil, fmt.Errorf("it holds rows, but the code has the protobuf message %q", s.Opaque.ProtoType)
	}
	return statecodec.Rows(s.Type, schema, !s.Joined)
}

// JoinKey says how the inputs of one stream find their row of a joined state.
type JoinKey struct {
	// Provided is set if the worker looks up rows for these inputs.
	Provided bool
	// Columns are the places, in such an input, of the plain columns of the joiner's own key.
	Columns []int
}

func (s *State) joinKey(stream string, schema *table.Schema) (JoinKey, error) {
	key := JoinKey{Provided: s.Joiner.KeyProviders == nil || slices.Contains(s.Joiner.KeyProviders, stream)}
	if !key.Provided || s.Joiner.KeyOverride == nil {
		return key, nil
	}
	for _, column := range s.Joiner.KeyOverride.Columns {
		if column.Expression != "" {
			continue
		}
		place := schema.Index(column.Name)
		if place < 0 {
			return key, fmt.Errorf("the state %q is joined by the column %q, which this stream lacks", s.Name, column.Name)
		}
		key.Columns = append(key.Columns, place)
	}
	return key, nil
}
