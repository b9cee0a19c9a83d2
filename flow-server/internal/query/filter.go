package query

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// messageColumns follow the payload's in the rows that a skip_if_expression sees.
var messageColumns = []table.Column{
	{Name: "$message_id", Type: table.Type{Kind: table.String}},
	{Name: "$stream_id", Type: table.Type{Kind: table.String}},
	{Name: "$system_timestamp", Type: table.Type{Kind: table.Uint64}},
	{Name: "$event_timestamp", Type: table.Type{Kind: table.Uint64}},
	{Name: "$alignment_timestamp", Type: table.Type{Kind: table.Uint64}},
}

// CompileFilter compiles a skip_if_expression. Its rows are a payload's cells, and then the message's id,
// its stream's name, and its system, event and alignment timestamps.
func (e *Expression) CompileFilter(payload *table.Schema) (*Program, error) {
	program, err := e.Compile(&table.Schema{Columns: slices.Concat(payload.Columns, messageColumns)})
	if err != nil {
		return nil, err
	}
	if program.Type != table.ValueBool {
		return nil, fmt.Errorf("the result must be boolean, but it is %v", program.Type)
	}
	return program, nil
}
