package job

import (
	"reflect"
	"runtime"
	"strings"
)

// lock takes the lane's mutex for a handle. Marshalers run under it, so one that used a handle
// would wait for itself, and stop its job for good.
func (l *lane) lock() {
	if !l.mu.TryLock() {
		l.awaitLock()
	}
}

func (l *lane) awaitLock() {
	if insideMarshaler() {
		panic("flow: a marshaler used a handle; get what it needs in the handler")
	}
	l.mu.Lock()
}

// insideMarshaler reports whether this package called the user code on the stack as anything but a handler.
func insideMarshaler() bool {
	own := reflect.TypeFor[lane]().PkgPath() + "."
	var counters [256]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters[:])])
	for inUserCode, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, isOwn := strings.CutPrefix(frame.Function, own)
		if isOwn && inUserCode {
			return name != "(*lane).call"
		}
		inUserCode = !isOwn
	}
	return false
}
