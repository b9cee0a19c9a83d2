package derive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func (d *deriver) addKeys() { d.eachStep(d.addKey) }

// addKey gives a step its group_by_schema. Where the config has another, the check of the code reports that.
func (d *deriver) addKey(s *step) {
	if s.isSource {
		return
	}
	names, declared := plan.KeyColumns(s.id, &s.Declarations)
	switch {
	case declared != nil:
		s.groupBy(s.from(declared.Site), names, declared.Columns)
	case s.has("group_by_schema") && !s.isGroupedByOrder():
	case s.keyOfTest() != nil:
		s.groupBy(s.entry, s.keyOfTest(), s.keyOfTest())
	case s.needsKey() && d.Alone != nil:
		s.errorf("it needs a key: call flow.KeyBy, or add the option flowtest.KeyBy")
	case s.needsKey():
		s.errorf(`it has state, timers or a handler for each key, and so needs a key; call flow.KeyBy[T](job, "column")`)
	default:
		s.groupByOrder()
	}
}

func (s *step) isGroupedByOrder() bool {
	given, err := table.SchemaFromNode(s.get("group_by_schema"))
	return err == nil && given.Index(table.OrderColumn) >= 0
}

func (s *step) needsKey() bool {
	return len(s.Keys)+len(s.Timers) > 0 ||
		slices.ContainsFunc(s.States, func(state *driver.State) bool { return state.JoinColumns == nil }) ||
		slices.ContainsFunc(s.Inputs, func(in *driver.Input) bool { return in.OnKey != nil || in.KeyColumns != nil })
}

// keyOfTest returns the key that a test gives to a computation on its own, or else that of its flow.NewKey struct.
func (s *step) keyOfTest() []string {
	if s.d.Alone == nil {
		return nil
	}
	if s.d.Alone.Key == nil && s.Concurrency > 1 && !s.isSource && !s.needsKey() {
		return s.anyKey() // No step comes before this one, so by order all its messages would wait for each other.
	}
	if s.d.Alone.Key != nil || len(s.Keys) == 0 {
		return s.d.Alone.Key
	}
	fields, err := rowcodec.Derive(s.Keys[len(s.Keys)-1].Type)
	if err != nil {
		return nil
	}
	rows := cmp.Or(s.rowsOf(s.inputs[0]), &table.Schema{})
	return slices.DeleteFunc(fields.Names(), func(name string) bool { return name == "hash" && rows.Index(name) < 0 })
}

// anyKey returns the first column that could be the key in all inputs, or nil.
func (s *step) anyKey() []string {
	for _, name := range cmp.Or(s.rowsOf(s.inputs[0]), &table.Schema{}).Names() {
		unfit := func(input string) bool {
			_, err := keyIn(cmp.Or(s.rowsOf(input), &table.Schema{}), []string{name}, 1)
			return err != nil
		}
		if !slices.ContainsFunc(s.inputs, unfit) {
			return []string{name}
		}
	}
	return nil
}

// groupBy keys a step by the declared columns, which have the given names in the spec.
func (s *step) groupBy(e entry, names, declared []string) {
	own := func(input string) (entry, []string) {
		if in := s.inputOf(input); in.KeyColumns != nil {
			return e.from(in.Site), in.KeyColumns
		}
		return e, declared
	}
	key := s.commonColumns(s.inputs, names, own)
	if key == nil {
		return
	}
	e.fill("group_by_schema", withHash(key))
	if !table.IsAdded(names[0]) {
		return
	}
	for _, input := range s.inputs {
		_, originals := own(input)
		for i, column := range key {
			s.addColumn(input, column, originals[i])
		}
	}
}

func (s *step) groupByOrder() {
	column := table.Column{Name: table.OrderColumn, Type: table.OptionalOf(table.Type{Kind: table.Uint64})}
	s.fill("group_by_schema", withHash([]table.Column{column}))
	for _, input := range s.inputs {
		s.addColumn(input, column, "")
	}
}

// commonColumns returns key columns with the given names, and the types that each input's own columns
// have. It returns nil if a schema is unknown, or once it has reported a fault at the declaration of those columns.
func (s *step) commonColumns(inputs, names []string, own func(input string) (entry, []string)) (key []table.Column) {
	for _, input := range inputs {
		rows := s.rowsOf(input)
		if rows == nil {
			return nil
		}
		e, declared := own(input)
		columns, err := keyIn(rows, declared, len(names))
		for i := 0; i < len(key) && err == nil; i++ {
			if !s.agreeOnType(input, &columns[i], key[i].Type) {
				err = fmt.Errorf("the key column %q is %v, but in %q the key is %v", columns[i].Name, columns[i].Type.Base(), inputs[0], key[i].Type.Base())
			}
		}
		if errors.Is(err, errNoKeyColumn) && len(inputs) > 1 {
			err = fmt.Errorf(`%w; an input with another name for it says so, as in flow.NewInput[T](job, %q).KeyBy("column")`, err, input)
		}
		if err != nil {
			e.errorf("stream %q: %v", input, err)
			return nil
		}
		key = columns
	}
	for i := range key {
		key[i].Name = names[i]
	}
	return key
}

// agreeOnType reports whether a column of an input has the key's type. The input of a computation
// on its own has no producer to differ from, and so takes any type that is stored alike.
func (s *step) agreeOnType(input string, column *table.Column, key table.Type) bool {
	if schema := s.d.streams[input]; s.d.Alone != nil && schema != nil && !column.Type.Equal(key) && column.Type.ValueType() == key.ValueType() {
		column.Type, schema.Columns[schema.Index(column.Name)].Type = key, key
	}
	return column.Type.Equal(key)
}

var errNoKeyColumn = errors.New("its struct has no key column")

// keyIn returns the named columns as optional ones, since a required column may feed an optional key.
func keyIn(rows *table.Schema, names []string, count int) (key []table.Column, err error) {
	if len(names) != count || len(distinct(names)) != count {
		return nil, fmt.Errorf("the key has %d different columns, but these are %q", count, names)
	}
	for _, name := range names {
		i := rows.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("%w %q%s", errNoKeyColumn, name, plan.Choices(name, rows.Names()))
		}
		t := *rows.Columns[i].Type.Base()
		if stored := t.ValueType(); stored == table.ValueDouble || stored > table.ValueString || strings.ContainsAny(name, "[]") {
			return nil, fmt.Errorf("the column %q of type %v cannot be hashed; a key holds strings, integers, booleans and times, and its names no brackets", name, t)
		}
		key = append(key, table.Column{Name: name, Type: table.OptionalOf(t)})
	}
	return key, nil
}

// addColumn has a stream's producer fill a column, with a copy of another if one is named.
func (s *step) addColumn(stream string, column table.Column, copyOf string) {
	schema, producer := s.d.streams[stream], s.d.steps[s.d.producers[stream]]
	if schema == nil || schema.Index(column.Name) >= 0 {
		return
	}
	if producer == nil {
		s.d.errorf(s.inputSite(stream), "%sthe stream %q comes from a computation that only the config has, and so cannot get a column for the key; "+
			"give flow.KeyBy columns that every input has", s.label, stream)
		return
	}
	schema.Columns = append(schema.Columns, column)
	producer.addsColumns = true
	if copyOf != "" {
		producer.at("processing_function_parameters", spec.CopiesKey, stream).set(column.Name, copyOf)
	}
}

// addJoinKey lets the columns of a message find its row in a joined table.
func (s *step) addJoinKey(joiner entry, names []string) {
	// An input without those columns joins nothing, unless none has them.
	providers := slices.DeleteFunc(slices.Clone(s.inputs), func(input string) bool {
		rows := s.rowsOf(input)
		return rows != nil && slices.ContainsFunc(names, func(name string) bool { return rows.Index(name) < 0 })
	})
	if len(providers) == 0 {
		providers = s.inputs
	}
	key := s.commonColumns(providers, names, func(string) (entry, []string) { return joiner, names })
	if key == nil {
		return
	}
	joiner.at("join_on").fill("key_schema_override", withHash(key))
	// A timer has only the step's key, so it can join only by columns of that.
	if grouping, err := table.SchemaFromNode(cmp.Or(s.get("group_by_schema"), &yson.Node{})); err == nil &&
		!slices.ContainsFunc(names, func(name string) bool { return grouping.Index(name) < 0 }) {
		providers = append(providers, s.timerStreams()...)
	}
	joiner.at("join_on").fill("key_provider_streams", providers)
}

// withHash puts the column that Flow partitions by before a key's own. A state table has the same expression, to the letter.
func withHash(key []table.Column) *yson.Node {
	hash := table.Column{Name: "hash", Type: table.Type{Kind: table.Uint64}}
	var arguments []string
	for _, column := range key {
		arguments = append(arguments, spec.InExpression(column.Name))
	}
	for slices.ContainsFunc(key, func(column table.Column) bool { return column.Name == hash.Name }) {
		hash.Name += "_"
	}
	hash.Expression = "farm_hash(" + strings.Join(arguments, ", ") + ")"
	return schemaNode(&table.Schema{Columns: append([]table.Column{hash}, key...)})
}
