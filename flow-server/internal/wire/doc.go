// Package wire reads ProcessBatch requests and writes their responses without generated code,
// which alone would cost more than the rest of a batch. Tests hold it against that code, and package
// pbtag names the fields.
//
// A request takes this path:
//
//  1. [ParseRequest] joins gRPC's frames into one pooled buffer. Large rows stay in their frames (large.go).
//  2. It walks the fields (fields.go), and notes where each input and state item lies as a [Span]
//     (request.go). Runs of messages and state items that are laid out as the worker writes them go
//     through a quicker reader (fastpath.go).
//  3. The job reads the spans through [Request.Bytes] and [Request.Row], and ends with [Request.Free].
//
// A response takes this one:
//
//  1. Handlers encode their messages and timers into a [Draft], from which they can still be withdrawn (draft.go).
//     Long strings are only referred to, there and in the response (gap.go).
//  2. [Response.Groups] copies the draft's items into the response, each run with the ids of its parents (group.go).
//  3. [Response.State] adds the changes to each state, and [Response.Finish] puts the envelope in front (response.go).
//
// Nothing is encoded twice, and all buffers come from [Pool].
package wire
