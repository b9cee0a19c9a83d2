package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

// queueColumns are the columns that the worker gives each row of a queue by itself.
var queueColumns = []string{"$tablet_index", "$row_index", "$timestamp"}

// weightColumn is kept by a queue for its own use. A dump has it, and a schema need not.
const weightColumn = "$cumulative_data_weight"

// planSchemas fills in the schemas that the config lacks. A schema file says all there is to say.
// Without one, the columns that the code declares are joined by the others in the data.
func (r *runner) planSchemas(ctx context.Context, options *worker.Options) error {
	options.Streams, options.Sources, options.Tables = copyOf(r.report.Streams), copyOf(r.report.Sources), copyOf(r.report.Tables)
	options.ProtoTypes = copyOf(r.report.ProtoTypes)
	for _, t := range r.files.targets {
		given := r.files.schemas[t]
		switch {
		case given == nil:
		case t.role == streamRole && r.config.Streams[t.local] != nil:
			return fmt.Errorf("the stream %v has a schema in the config, so it cannot be given another", t)
		case t.role == streamRole:
			options.Streams[t.local] = given
		case t.role == sourceRole:
			options.Sources[t.fullName()] = without(given, queueColumns)
		default:
			options.Tables[t.fullName()] = given
		}
	}
	for _, t := range r.files.targets {
		var err error
		switch header, resumed := r.files.headers[t], r.files.resumedTable(t); {
		case resumed != nil && resumed.ProtoType != "" && options.Tables[t.fullName()] == nil:
			options.ProtoTypes[t.fullName()] = cmp.Or(options.ProtoTypes[t.fullName()], resumed.ProtoType)
		case t.role == sourceRole && r.files.schemas[t] == nil && r.files.resumedSchema(t) != nil:
			options.Sources[t.fullName()], err = r.sourceSchema(ctx, t, options)
		case r.files.rows[t] == nil || r.files.schemas[t] != nil || options.ProtoTypes[t.fullName()] != "":
		case header != nil && header.Kind == state.Proto:
			options.ProtoTypes[t.fullName()] = header.ProtoType
		case t.role == sourceRole:
			options.Sources[t.fullName()], err = r.sourceSchema(ctx, t, options)
		case t.role == externalRole:
			options.Tables[t.fullName()], err = r.tableSchema(ctx, t, options)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copiedTo returns the stream that gets a source's rows as they are, or "" if code comes between.
func (r *runner) copiedTo(source *target) string {
	return cmp.Or(source.declared, r.config.Computations[source.computation].Sources[source.local].CopiedTo)
}

func (r *runner) sourceSchema(ctx context.Context, t *target, options *worker.Options) (*table.Schema, error) {
	source := r.config.Computations[t.computation].Sources[t.local]
	stream := r.copiedTo(t)
	copiedTo := cmp.Or(r.config.Streams[stream], options.Streams[stream])
	known := without(cmp.Or(copiedTo, options.Sources[t.fullName()]), queueColumns).WithoutAdded()
	expected := without(known, []string{source.WriteTimeColumn}).Names()
	survey, err := r.survey(ctx, t, known, expected, func() bool { return copiedTo != nil && r.usesOnlyCopiedColumns(ctx, t) })
	if err != nil {
		return nil, err
	}
	copied := setOf(known.Names())
	for _, name := range survey.Names() {
		switch {
		case slices.Contains(queueColumns, name):
			r.warn("%s: the column %q is ignored, since the worker sets it", r.fileNames(t), name)
		case copiedTo != nil && !copied[name] && name != source.MetaColumn && name != weightColumn:
			r.warnOfDropped(r.fileNames(t), t, name)
		}
	}
	if slices.ContainsFunc(r.files.rows[t], (*input.File).Skimmed) {
		r.warnAsColumnsAreDropped(t, survey, source.MetaColumn)
		return known, nil
	}
	schema := survey.Schema(known, source.Keys, queueColumns...)
	if earlier := r.files.resumedSchema(t); earlier != nil && len(known.Names()) == 0 {
		// One run would have inferred the schema from the earlier rows too.
		schema = survey.Schema(known, table.Concat(source.Keys, wideColumns(earlier)), queueColumns...)
		schema = table.Concat(schema, without(earlier, schema.Names()))
	}
	if len(schema.Names()) > 0 {
		return schema, nil
	}
	return nil, nil // Files without a row tell nothing.
}

// warnAsColumnsAreDropped is for files that were only skimmed, whose rows may have columns that the survey lacks.
func (r *runner) warnAsColumnsAreDropped(t *target, survey *table.Survey, metaColumn string) {
	for _, file := range r.files.rows[t] {
		file.Drop = func(name string) error {
			if name == metaColumn {
				return fmt.Errorf("the name of the column %q is spelled with escapes; list it with --schema", name)
			}
			if !survey.Has(name) {
				r.warnOfDropped(file.Name, t, name)
			}
			return nil
		}
	}
}

// usesOnlyCopiedColumns reports whether a source that is copied to a stream has no use for any other column.
// Queue meta and a filter may need one, and a dead letter, which takes a second output, has them all.
func (r *runner) usesOnlyCopiedColumns(ctx context.Context, t *target) bool {
	reader := r.config.Computations[t.computation]
	filter := r.config.Root.Get("dynamic_spec", "computations", t.computation, "skip_if_expression")
	if len(reader.Outputs) > 1 || filter != nil || r.options.Watch {
		return false
	}
	meta := reader.Sources[t.local].MetaColumn
	return meta == "" || !slices.ContainsFunc(r.files.rows[t], func(file *input.File) bool { return file.Live() || file.Mentions(ctx, meta) })
}

func (r *runner) warnOfDropped(files string, t *target, column string) {
	if t.declared != "" {
		r.warn("%s: the column %q is dropped, since the struct of the source %v lacks it", files, column, t)
	} else {
		r.warn("%s: the column %q is not in the stream %s, so %s drops it", files, column, r.copiedTo(t), t.computation)
	}
}

// wideColumns returns the columns whose type also takes values from which a narrower one would be inferred.
func wideColumns(schema *table.Schema) *table.Schema {
	var names []string
	for i, name := range schema.Names() {
		if stored := schema.StoredAs(i); stored == "double" || stored == "any" {
			names = append(names, name)
		}
	}
	return schema.Select(names...)
}

func (r *runner) tableSchema(ctx context.Context, t *target, options *worker.Options) (*table.Schema, error) {
	// All who use a table must agree on its types, so what any of them declares comes before the data.
	known := &table.Schema{}
	var hints []*table.Schema
	for _, user := range r.files.targets.where(t.sharesTable) {
		if declared := options.Tables[user.fullName()]; user == t {
			known = without(declared, t.key.Names())
		} else if declared != nil {
			hints = append(hints, declared)
		}
	}
	r.acceptDeclaredKey(t, t.key, known)
	expected := append(known.Names(), t.key.WithoutComputed().Names()...)
	header := r.files.headers[t]
	if header != nil {
		hints = append(hints, header.Schema)
	}
	survey, err := r.survey(ctx, t, known, expected, func() bool { return false })
	if err != nil {
		return nil, err
	}
	schema := survey.Schema(known, table.Concat(hints...), t.key.Names()...)
	switch {
	case len(schema.Names()) > 0:
		return schema, nil
	case header != nil:
		return header.Schema, nil
	}
	return nil, nil // Files without a row tell nothing.
}

// survey scans a target's files. An expected column that no row has is likely to be misspelled.
func (r *runner) survey(ctx context.Context, t *target, known *table.Schema, expected []string, onlyExpected func() bool) (*table.Survey, error) {
	r.console.Progress("reading " + r.fileNames(t))
	for _, file := range r.files.rows[t] {
		file.Expect(expected...)
	}
	survey, err := input.Skim(ctx, known, expected, onlyExpected, r.files.rows[t]...)
	if err != nil || len(survey.Names()) == 0 {
		return survey, err
	}
	if len(expected) > 0 && !slices.ContainsFunc(expected, survey.Has) {
		return nil, fmt.Errorf("%s: %v reads the columns %q, but the rows have only %.256q",
			r.fileNames(t), t, expected, survey.Names()[:min(len(survey.Names()), maxListed)])
	}
	r.warnOfMissing(t, survey, expected)
	return survey, nil
}

// maxListed is the most columns of the data that a message lists.
const maxListed = 20

// maxSuggestions bounds the searches for a likely name, each of which reads all the columns.
const maxSuggestions = 25

func (r *runner) warnOfMissing(t *target, survey *table.Survey, expected []string) {
	isExpected := setOf(expected)
	unexpected := slices.DeleteFunc(slices.Clone(survey.Names()), func(name string) bool { return isExpected[name] })
	for i, name := range slices.DeleteFunc(slices.Clone(expected), survey.Has) {
		hint := ""
		if i < maxSuggestions {
			hint = spec.Suggest(name, unexpected)
		}
		r.warn("%s: %v reads the column %q, which the rows lack, as null%s", r.fileNames(t), t, name, hint)
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (r *runner) fileNames(t *target) string {
	var names []string
	for _, file := range r.files.rows[t] {
		names = append(names, file.Name)
	}
	return strings.Join(names, ", ")
}

// without returns a new schema with the other columns. The schema may be nil.
func without(schema *table.Schema, names []string) *table.Schema {
	if schema == nil {
		return &table.Schema{}
	}
	return schema.Select(slices.DeleteFunc(schema.Names(), func(name string) bool { return slices.Contains(names, name) })...)
}

// copyOf is maps.Clone that never returns nil.
func copyOf[V any](m map[string]V) map[string]V { return maps.Collect(maps.All(m)) }
