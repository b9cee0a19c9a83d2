// Package worker is an embedded stand-in for a YTsaurus Flow worker. It runs a pipeline config in one
// process, with state in memory and a virtual clock, and speaks the real gRPC protocol to a companion
// written in any language. It is for development and tests only.
//
// Run a pipeline to its end with [Worker.Run], or step through it with [Worker.Push], [Worker.Settle],
// [Worker.AdvanceWatermark] and [Worker.AdvanceClock]. The same inputs give the same outputs in the
// same order.
//
// Rows and keys are byte slices in the row encoding of package table. Times are whole seconds. A source,
// sink, timer stream or key visitor is named "computation/name"; a stream between computations has its
// plain name.
package worker
