package flowtest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// addKey gives a derived spec its group_by_schema. A source has none, and joins by the key instead.
func (d *declarations) addKey(computation object, isSource bool, s *settings) error {
	if d.static.Get("group_by_schema") != nil || isSource && len(d.states(true)) == 0 {
		return nil
	}
	key, err := d.keySchema(s)
	if err != nil {
		return err
	}
	if !isSource {
		computation["group_by_schema"] = key
		return nil
	}
	joiners := object{}
	for _, name := range d.states(true) {
		joiners[name] = object{"join_on": object{"key_schema_override": key}}
	}
	computation["external_state_joiners"] = joiners
	return nil
}

func (d *declarations) keySchema(s *settings) (*yson.Node, error) {
	common, err := d.commonColumns(s.schemas)
	if err != nil {
		return nil, err
	}
	names := s.keyBy
	if names == nil {
		if names, err = d.defaultKey(common); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if !slices.Contains(common.Names(), name) {
			return nil, fmt.Errorf("the key column %q is not among those that all inputs have, %v%s", name, common, spec.Suggest(name, common.Names()))
		}
	}
	hashName := "hash"
	for slices.Contains(names, hashName) {
		hashName += "_"
	}
	expression := "farm_hash([" + strings.Join(names, "], [") + "])"
	hash, err := table.ParseSchema(fmt.Appendf(nil, "[{name=%s;type_v3=uint64;expression=%s}]", hashName, &yson.Node{Kind: yson.KindString, Text: expression}))
	return table.Concat(hash, common.Select(names...)).Node(), err
}

// defaultKey returns the columns of the declared key's struct. Where the key cannot matter, any column will do.
func (d *declarations) defaultKey(common *table.Schema) ([]string, error) {
	if len(d.Keys) > 0 {
		if declared, err := table.Derive(d.Keys[len(d.Keys)-1].Type); err == nil {
			return slices.DeleteFunc(declared.Names(), func(name string) bool { return name == "hash" && !slices.Contains(common.Names(), name) }), nil
		}
	}
	groupsByKey := slices.ContainsFunc(d.Inputs, func(in *driver.Input) bool { return in.OnKey != nil })
	if !groupsByKey && len(d.Keys)+len(d.States)+len(d.Timers) == 0 {
		for i, name := range common.Names() {
			if slices.Contains([]string{"string", "int64", "uint64", "boolean"}, common.StoredAs(i)) {
				return []string{name}, nil
			}
		}
	}
	return nil, fmt.Errorf("%q needs a key: add the option flowtest.KeyBy with some of the columns %v", d.id, common)
}

// commonColumns returns the columns that every input with a known schema has.
func (d *declarations) commonColumns(given []givenSchema) (*table.Schema, error) {
	rows := d.inputTypes(given)
	if len(rows) == 0 {
		return nil, explainMissingSchema(&worker.MissingSchemaError{Kind: "stream", Name: d.inputs()[0]})
	}
	var common *table.Schema
	for i, row := range rows {
		schema, err := table.Derive(row)
		if err != nil {
			return nil, fmt.Errorf("an input of %q: %w", d.id, err)
		}
		if i == 0 {
			common = schema
		}
		common = common.Select(slices.DeleteFunc(common.Names(), func(name string) bool { return !slices.Contains(schema.Names(), name) })...)
	}
	return common, nil
}

// inputTypes returns the structs that options give to the inputs, or else those of the code.
func (d *declarations) inputTypes(given []givenSchema) (rows []reflect.Type) {
	for _, schema := range given {
		if slices.Contains(d.inputs(), schema.name) {
			rows = append(rows, schema.row)
		}
	}
	if rows != nil {
		return rows
	}
	for _, in := range d.Inputs {
		if in.Type.Kind() == reflect.Struct && in.Type != reflect.TypeFor[driver.Row]() {
			rows = append(rows, in.Type)
		}
	}
	return rows
}
