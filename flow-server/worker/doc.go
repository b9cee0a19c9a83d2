// Package worker is an embedded stand-in for a YTsaurus Flow worker. It runs a pipeline config in one
// process, with state in memory and a virtual clock, and speaks the real gRPC protocol to a companion
// written in any language. It is for tools, such as flowtest and flowdev, and for users who need more
// control than those give. It is not for production.
//
// Run a pipeline to its end with [Worker.Run], or step through it with [Worker.Push], [Worker.Settle],
// [Worker.AdvanceWatermark] and [Worker.AdvanceClock]. The same inputs give the same outputs in the
// same order. [Worker.Feed] and [Worker.Snapshot] stop a pipeline as a cluster does, with its timers
// pending, and [Options.Resume] goes on from there (snapshot.go, resume.go).
//
// Rows and keys are byte slices in the row encoding of package table. Times are whole seconds. A source,
// sink, timer stream or key visitor is named "computation/name"; a stream between computations has its
// plain name. See [Resolve] for the short forms.
//
// # How it works
//
// [New] turns the config into a graph of computations and streams (plan.go). Rows enter through push.go
// or run.go, and those of long files several batches at a time (backlog.go). To settle, the worker updates the watermarks (watermark.go) and steps one computation after
// another (step.go), until nothing is left to do. A step (epoch.go) goes like this:
//
//  1. It gathers the waiting messages, due timers and visits, and deals them out to one job for each partition (route.go).
//  2. It encodes each job's batch (request.go) and sends it, setting the job up again if the companion has lost it (job.go),
//     and sending it again after a failure that may pass (retry.go).
//  3. It holds the response to the rules of a real worker, and derives the ids and times of the outputs
//     (derive.go, stamp.go) and the changes of state (writeback.go).
//  4. It commits the changes, and publishes the outputs to their readers, sinks and timer stores (publish.go).
//
// Tools watch a run through [Options.OnBatch] (observe.go), [Worker.Outline], [Worker.Status] and [Worker.Key] (status.go, lag.go).
//
// The server is tested against this package, so the two share no code that reads, writes or checks a batch.
package worker
