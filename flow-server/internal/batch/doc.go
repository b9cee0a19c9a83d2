// Package batch runs one job's batches: a request in, the job's handlers, a response out.
//
// A [Runner] gives the job's declarations their handles. Then each batch passes through these files:
//
//	batch.go       finds each input's stream and key
//	load.go        decodes all the state that came with the request into cells
//	dispatch.go    calls the handlers, one after another, on a lane
//	output.go      takes what they emit, as timer.go and state.go take the rest
//	commit.go      writes the outputs and the changed state to the response
//
// Inputs are known by their index in the request, and keys by the order in which they first appear.
//
// A lane is a goroutine's place to run handlers. A serial job has one, and concurrent.go shares the
// keys among several. Outputs wait in the lane's draft until their call has succeeded, so dropping
// them is a truncation. Taking back state is the work of undo.go, and deadletters.go
// then sets the message aside.
//
// # Locks
//
// A job runs one batch at a time, and a key belongs to one lane, so neither needs a lock. A handler
// may use handles from goroutines of its own, so the lane's mutex guards what handles write, and a
// cell's flags are atomic. No user code runs under that mutex, so a handle never waits for itself.
package batch
