package table

import "github.com/flowgo/flowgo/flow-server/internal/statecodec"

// EncodeState returns the stored form of the value that a pointer points to, as flow.NewState
// describes it. The schema is that of the state's table, or nil if the state is not a row.
func EncodeState(schema *Schema, pointer any) ([]byte, error) {
	if schema != nil {
		return schema.Encode(pointer)
	}
	return statecodec.Marshal(pointer)
}

// DecodeState is the inverse of [EncodeState].
func DecodeState(schema *Schema, data []byte, pointer any) error {
	if schema != nil {
		return schema.Decode(data, pointer)
	}
	return statecodec.Unmarshal(data, pointer)
}
