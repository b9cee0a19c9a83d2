package spec

import (
	"encoding/json"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Report is the outcome of checking a config against the code, with the schemas that the code implies.
// In JSON, a schema is a string of YSON text.
type Report struct {
	Findings []finding.Finding `json:"findings"`
	// Streams holds the schemas of the streams that the config does not declare, by name.
	Streams map[string]*table.Schema `json:"streams,omitempty"`
	// Sources holds the schemas of source rows, by "computation/source".
	Sources map[string]*table.Schema `json:"sources,omitempty"`
	// Tables holds the non-key columns of state tables, by computation id followed by state name.
	Tables map[string]*table.Schema `json:"tables,omitempty"`
	// ProtoTypes holds the full message names of the external states that are protobuf. Its keys are formed as those of Tables.
	ProtoTypes map[string]string `json:"proto_types,omitempty"`
}

// MarshalJSON implements [json.Marshaler]. The findings are always a list, never null.
func (r Report) MarshalJSON() ([]byte, error) {
	type plain Report
	r.Findings = append([]finding.Finding{}, r.Findings...)
	return json.Marshal(plain(r))
}
