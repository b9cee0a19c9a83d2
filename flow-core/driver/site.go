package driver

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

const corePrefix = "github.com/flowgo/flowgo/flow-core/"

// CallSite returns where the function that calls it was itself called, as "folder/file.go:line".
// If that is in flow-core, which declares things for its users, it returns the user's call further out.
func CallSite() string {
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, corePrefix) && !strings.HasSuffix(frame.File, "_test.go") {
		frame, more = frames.Next()
	}
	return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line)
}
