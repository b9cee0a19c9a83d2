package flowtest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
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
	schema := derived.Node()
	for i, column := range g.keyColumns {
		if slices.Index(derived.Names(), column) != i {
			return nil, fmt.Errorf("schema of %q: the key columns %q are not the first of %v", g.name, g.keyColumns, derived)
		}
		schema.Items[i].Set("sort_order", &yson.Node{Kind: yson.KindString, Text: "ascending"})
	}
	return table.SchemaFromNode(schema)
}

// placeSchemas writes the given schemas of streams into root. No config holds those of sources and
// tables, so the pipeline keeps them.
func (p *Pipeline) placeSchemas(whole *spec.Config, root *yson.Node, schemas []givenSchema) error {
	p.sources, p.tables = map[string]*table.Schema{}, map[string]*table.Schema{}
	streams := map[string]*table.Schema{}
	homes := map[string]map[string]*table.Schema{}
	for id, c := range whole.Computations {
		for _, stream := range c.Outputs {
			homes[stream] = streams
		}
		for _, sink := range c.TableSinks {
			homes[id+"/"+sink] = p.tables
		}
		for state := range c.Tables {
			homes[id+state] = p.tables
		}
		for source := range c.Sources {
			homes[id+"/"+source] = p.sources
		}
	}
	for _, given := range schemas {
		name, err := resolve("stream, source or table", given.name, homes)
		if err != nil {
			return err
		}
		if homes[name][name], err = given.derive(); err != nil {
			return err
		}
	}
	for name, schema := range streams {
		root.MapAt("spec", "streams", name).Set("schema", schema.Node())
	}
	return nil
}

func explainMissingSchema(err error) error {
	if missing, ok := errors.AsType[*worker.MissingSchemaError](err); ok {
		return fmt.Errorf("%w\nGive it with the option flowtest.Schema[T](%q)", err, missing.Name)
	}
	return err
}
