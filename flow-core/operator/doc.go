// Package operator is for users: it has the usual patterns of keyed stream processing, as typed
// handles beside those of package flow.
//
//	[Expiring]  a state that goes some time after its last write
//	[Dedupe]    the first row of each key
//	[Alarm]     a timer that can be reset and cancelled
//	[Ordered]   rows in order of event time
//	[Windows]   tumbling, sliding and session windows, and windowed joins
//	[Trailing]  a total over the span before each row
//	[Join]      pairs of rows that are close in time
//	[Top]       the best rows of a window, across keys
//
// # Time
//
// An operator takes a row's time from [flow.Context.EventTime]. That is exact for the rows of a source
// that names its time column. Any other input names the column with [flow.Input.TimeBy], or else has
// whole seconds. Under OnKey and OnBatch, add each row with its own context: that of several fails the handler.
//
// An Add returns false for a row that is late, and leaves it out. The counter late_rows counts those
// too. A row whose time is not between 1970 and 2100, or that would take its key's state past Flow's
// limit, fails the handler.
//
// # Callbacks
//
// OnNext, OnFire and OnClose run when the watermark has passed their work, for each key in order of
// time. Their context has that time as its event time and as its watermark, so they may feed other
// operators. An error there fails the batch: it belongs to no message, so OnFailure never sees it.
// The calls for one key must not overlap, so do not use an operator from several goroutines of a handler.
//
// # How the parts fit
//
// Each operator keeps one state, under its own name, and nothing in the job that outlasts a batch.
// Those that wait for the watermark share one timer stream, which agenda.go runs. The others set no
// timers: their reads ignore what has expired, and a key visitor from sweep.go deletes it. Times are
// nanoseconds since 1970.
package operator
