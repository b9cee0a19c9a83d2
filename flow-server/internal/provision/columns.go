package provision

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// column is a column that a use needs. A new table gets it as it is here, and an old one may differ as the other fields allow.
type column struct {
	table.Column
	// also lists the other types that will do, and doubtful those that do only for some values.
	// A kind without its parameters, such as a list of nothing, stands for all types of that kind.
	also, doubtful []table.Kind
	mayLack        bool
	// unwanted keeps the column out of a new table.
	unwanted   bool
	aggregated bool
}

func exactly(c table.Column) column { return column{Column: c} }

func optional(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: kind})}
}

func required(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Type{Kind: kind}}
}

func keyColumn(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Type{Kind: kind}, SortOrder: ascending}
}

const ascending = "ascending"

func consumerColumns() []table.Column {
	return []table.Column{
		keyColumn("queue_cluster", table.String), keyColumn("queue_path", table.String), keyColumn("partition_index", table.Uint64),
		required("offset", table.Uint64), optional("meta", table.Any),
	}
}

func producerColumns() []table.Column {
	return []table.Column{
		keyColumn("queue_cluster", table.String), keyColumn("queue_path", table.String), keyColumn("session_id", table.String),
		required("sequence_number", table.Int64), required("epoch", table.Int64), optional("user_meta", table.Any), optional("system_meta", table.Any),
	}
}

var (
	// Every new queue ends with these two, which the cluster fills.
	timestampColumn = optional("$timestamp", table.Uint64)
	weightColumn    = optional("$cumulative_data_weight", table.Int64)

	composites = []table.Kind{table.Optional, table.List, table.Struct, table.Tuple, table.Dict, table.Variant}

	// Within a family a stored value means the same in each type, and each holds all the values of those before it.
	families = [][]table.Kind{
		{table.Int8, table.Int16, table.Int32, table.Int64},
		{table.Uint8, table.Uint16, table.Uint32, table.Uint64},
		{table.Float, table.Double},
		{table.JSON, table.UTF8, table.String},
		{table.Interval, table.Interval64},
	}
)

// queueColumns returns what Flow itself reads from a source queue.
func queueColumns(meta string) []column {
	columns := []column{exactly(timestampColumn)}
	if meta != "" {
		columns = append(columns, column{Column: optional(meta, table.Any), also: composites, mayLack: true, unwanted: true})
	}
	return columns
}

// isVirtual reports whether a column is in rows but in no table's schema.
func isVirtual(name string) bool {
	return name == "$tablet_index" || name == "$row_index" || name == "$sequence_number"
}

// relatives returns the types of a kind's family that hold fewer values, and more.
func relatives(kind table.Kind) (narrower, wider []table.Kind) {
	for _, family := range families {
		if i := slices.Index(family, kind); i >= 0 {
			return slices.Clone(family[:i]), slices.Clone(family[i+1:])
		}
	}
	return nil, nil
}

// disguises returns the types that are stored as this plain one is. A value of it may be meant as one of those, in the right unit or form.
func disguises(kind table.Kind) (kinds []table.Kind) {
	if kind != table.Int64 && kind != table.Uint64 && kind != table.String {
		return nil
	}
	for other := table.UUID; other <= table.Decimal; other++ {
		if other.ValueType() == kind.ValueType() {
			kinds = append(kinds, other)
		}
	}
	return kinds
}

// writtenColumns returns what a sink needs: columns that hold all that it may write.
func writtenColumns(rows *table.Schema) (columns []column) {
	for _, c := range rows.Columns {
		kind := c.Type.Base().Kind
		narrower, wider := relatives(kind)
		need := column{Column: c, also: append(wider, table.Any), doubtful: append(narrower, disguises(kind)...)}
		if kind == table.Any {
			need.also, need.doubtful = nil, composites
		}
		if !isVirtual(c.Name) {
			columns = append(columns, need)
		}
	}
	return columns
}

// copied returns what a column needs that is copied to a stream as it is stored. So a time in another unit will not do.
func copied(c table.Column) column {
	kind := c.Type.Base().Kind
	narrower, wider := relatives(kind)
	return column{Column: c, also: narrower, doubtful: append(wider, disguises(kind)...)}
}

// decoded returns what column i of rows needs if Go code reads it, by trying the code with each simple type in its place.
// The shape of a composite type cannot be tried, so only the running job can judge that.
func decoded(rows *table.Schema, i int, fits func(*table.Schema) bool) column {
	need := column{Column: rows.Columns[i]}
	need.mayLack = fits(&table.Schema{Columns: slices.Delete(slices.Clone(rows.Columns), i, i+1)})
	own := need.Type.Base().Kind
	for kind := table.Int8; kind <= table.Decimal; kind++ {
		other, base := &table.Schema{Columns: slices.Clone(rows.Columns)}, table.Type{Kind: kind}
		if kind == table.Decimal {
			base.Precision = 1
		}
		other.Columns[i].Type = table.OptionalOf(base)
		// Any field can read a column that is always null, but it is not meant to.
		if kind != own && !base.Nullable() && fits(other) {
			need.also = append(need.also, kind)
		}
	}
	if own == table.Any {
		need.doubtful = composites
	}
	return need
}

// sourceColumns returns what a source needs. Its queue or table may have any other columns.
func (s *survey) sourceColumns(p part) (columns []column) {
	rows := s.Source(s.Config, p.id, p.name)
	if rows == nil {
		return nil
	}
	fits, mayLack := s.SourceFits(p.id, p.name), s.OptionalColumns(p.id)
	for i, c := range rows.Columns {
		switch {
		case isVirtual(c.Name):
		case fits != nil && !p.joinsBy(c.Name):
			columns = append(columns, decoded(rows, i, fits))
		default:
			// A column that a copy does not find would be null in every row, and nothing would say so.
			need := copied(c)
			need.mayLack = slices.Contains(mayLack, c.Name)
			columns = append(columns, need)
		}
	}
	return columns
}

// joinsBy reports whether the worker copies a column of a source's rows into a joiner's key.
func (p part) joinsBy(name string) bool {
	for _, joiner := range p.computation.Joiners {
		if joiner.KeyOverride != nil && joiner.Joins(p.name) && joiner.KeyOverride.Index(name) >= 0 {
			return true
		}
	}
	return false
}

// stateColumns returns the columns outside the key that a state's struct needs, or nil.
func (s *survey) stateColumns(p part) (columns []column) {
	rows := s.Tables[p.id+p.name]
	if rows == nil {
		return nil
	}
	for i := range rows.Columns {
		columns = append(columns, decoded(rows, i, s.StateFits(p.id, p.name)))
	}
	return columns
}
