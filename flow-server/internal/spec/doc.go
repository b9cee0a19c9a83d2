// Package spec is the typed model of a Flow pipeline config, and the checks that need no cluster.
//
// [Load] reads a runner config and [Check] reports what is wrong with it. [ParseComputation] reads the part
// that a worker sends to a companion. Every part of the model has its defaults filled in and keeps the
// YSON node that it came from, so that nothing the model leaves out is lost.
package spec
