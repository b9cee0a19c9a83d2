package flowtest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-test/worker"
)

// givenSchema is a Schema option.
type givenSchema struct {
	name       string
	row        reflect.Type
	keyColumns []string
}

func (g givenSchema) derive() (*table.Schema, error) {
	derived, err := table.Derive(g.row)
	if err != nil {
		return nil, fmt.Errorf("schema of %q: %w", g.name, err)
	}
	schema := &table.Schema{Columns: slices.Clone(derived.Columns)}
	for i, column := range g.keyColumns {
		if schema.Index(column) != i {
			return nil, fmt.Errorf("schema of %q: the key columns %q are not the first of %v", g.name, g.keyColumns, schema)
		}
		schema.Columns[i].SortOrder = "ascending"
	}
	return schema, nil
}

func (g givenSchema) isStream(config *spec.Config) bool {
	for _, computation := range config.Computations {
		if slices.Contains(computation.Outputs, g.name) {
			return true
		}
	}
	return false
}

// declareStreams writes the given schemas of streams into root, for the check to hold the code against.
func (s *settings) declareStreams(config *spec.Config, root *yson.Node) error {
	for _, given := range s.schemas {
		if given.isStream(config) {
			schema, err := given.derive()
			if err != nil {
				return err
			}
			mapAt(root, "spec", "streams", given.name).Set("schema", schema.Node())
		}
	}
	return nil
}

// addSchemas puts the given schemas of sources and tables, which no config holds, over those of the code.
func (s *settings) addSchemas(config *spec.Config, report *spec.Report) error {
	homes := qualify(config.Computations, func(c *spec.Computation) map[string]*map[string]*table.Schema {
		homes := map[string]*map[string]*table.Schema{}
		for name := range c.Sinks {
			homes[name] = &report.Tables
		}
		for name := range c.Managers {
			homes[name] = &report.Tables
		}
		for name := range c.Joiners {
			homes[name] = &report.Tables
		}
		for name := range c.Sources {
			homes[name] = &report.Sources
		}
		return homes
	})
	for _, given := range s.schemas {
		if given.isStream(config) {
			continue
		}
		name, err := resolve("stream, source or table", given.name, homes)
		if err != nil {
			return err
		}
		if *homes[name] == nil {
			*homes[name] = map[string]*table.Schema{}
		}
		if (*homes[name])[name], err = given.derive(); err != nil {
			return err
		}
	}
	return nil
}

func explainMissingSchema(err error) error {
	if missing, ok := errors.AsType[*worker.MissingSchemaError](err); ok {
		return fmt.Errorf("%w\nGive it with the option flowtest.Schema[T](%q)", err, missing.Name)
	}
	return err
}
