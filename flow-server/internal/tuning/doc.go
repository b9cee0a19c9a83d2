// Package tuning holds all that reaches below Go's usual interfaces, to make a companion cheap or to
// measure it. Each part has a field in server.Config that turns it off.
//
//   - [WithRawSyscalls] keeps socket calls from waking the scheduler. It saves a tenth of a batch's
//     CPU, and a quarter of a small one's. It also keeps the kernel from pacing loopback packets.
//   - [PaceCollector] keeps a small heap from being collected every few batches. It saves about 6%,
//     and a quarter with structured state. [HeapTrimmer] gives back the memory of a huge batch.
//   - [Meter] measures a batch's CPU time by the clock of its thread.
package tuning
