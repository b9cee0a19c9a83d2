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
	if d.static.Get("group_by_schema") != nil || isSource && len(d.joined) == 0 {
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
	for name := range d.joined {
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
	if d.key != nil {
		if declared, err := table.Derive(d.key); err == nil {
			return slices.DeleteFunc(declared.Names(), func(name string) bool { return name == "hash" && !slices.Contains(common.Names(), name) }), nil
		}
	}
	if keyed := d.key != nil || d.groupsByKey || len(d.states)+len(d.joined)+len(d.timers) > 0; !keyed {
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
	var rows []reflect.Type
	for _, schema := range given {
		if slices.Contains(d.Inputs(), schema.name) {
			rows = append(rows, schema.row)
		}
	}
	if rows == nil {
		rows = slices.DeleteFunc(d.rows, func(row reflect.Type) bool {
			return row == reflect.TypeFor[driver.Row]() || row.Kind() != reflect.Struct
		})
	}
	if len(rows) == 0 {
		return nil, explainMissingSchema(&worker.MissingSchemaError{Kind: "stream", Name: d.Inputs()[0]})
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
