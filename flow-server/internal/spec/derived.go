package spec

import "github.com/flowgo/flowgo/flow-server/internal/place"

// CopiesKey is the key, in a computation's processing_function_parameters, of [Computation.CopiedColumns].
// Flow passes that map on without looking into it.
const CopiesKey = "flowgo_copies"

// PassUntimedKey is the key of [Computation.PassesUntimed], in the same map.
const PassUntimedKey = "flowgo_pass_untimed"

// ReaderOf returns the id of the computation that a derived spec has for reading a source into its stream.
func ReaderOf(source string) string { return "read_" + source }

func readCopies(p *place.Place) map[string]map[string]string {
	return place.MapOf(p.At("processing_function_parameters", CopiesKey), "copies of", func(stream *place.Place) map[string]string {
		return place.MapOf(stream, "column", func(column *place.Place) string { return column.Text("") })
	})
}
