// Package spec is the typed model of a Flow pipeline config.
//
// [Load] reads a whole runner config, and [ParseComputation] the part that a worker sends to a companion.
// Each file holds one part of the model and the function that reads it, with Flow's defaults filled in.
// The tree stays at hand in [Config.Root], so nothing that the model leaves out is lost.
//
// Reading judges only the shape of a config: which keys a map must and may have, and the type and range of
// each value. Every rule that relates one value to another is in package check/rules, which goes on
// from [Config.Places].
package spec
