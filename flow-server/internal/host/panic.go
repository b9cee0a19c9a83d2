package host

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const (
	maxFrames     = 6
	maxFrameBytes = 160
)

// Recover turns a panic into a [*flow.PanicError] in *err. It works only when deferred directly.
func Recover(err *error) { *err = cmp.Or(PanicError(recover()), *err) }

// PanicError returns the error for what recover returned, which is nil without a panic. Its text has
// the whole value, since a secret that is cut in two can no longer be found.
func PanicError(value any) error {
	if value == nil {
		return nil
	}
	return &flow.PanicError{Value: value, Frames: panicFrames()}
}

// Run calls user code and then ended, in whatever way that code ends. After runtime.Goexit, exited is
// set, and Run does not return.
func Run(call func() error, ended func(err error, exited bool)) {
	var err error
	returned := false
	defer func() {
		exited := !returned && err == nil
		if exited {
			err = fmt.Errorf("the code ended its goroutine with runtime.Goexit, as t.Fatal does [at %s]", strings.Join(panicFrames(), " < "))
		}
		ended(err, exited)
	}()
	defer Recover(&err)
	err, returned = call(), true
}

// panicFrames describes the innermost frames of user code, or of the SDK if it alone is on the stack.
func panicFrames() []string {
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	var user, own []string
	for more := true; more && len(user) < maxFrames; {
		var frame runtime.Frame
		frame, more = frames.Next()
		text := Truncate(path.Base(frame.Function), maxFrameBytes/2) + " " +
			Truncate(fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line), maxFrameBytes/2)
		switch {
		case strings.HasPrefix(frame.Function, "runtime."), strings.HasPrefix(frame.Function, "internal/"):
		case !isOwn(frame):
			user = append(user, text)
		case len(user) > 0 && strings.HasPrefix(frame.Function, sdkPrefix+"server/"):
			return user // What lies further out is the server's.
		default:
			own = append(own, text)
		}
	}
	if len(user) == 0 {
		return own[:min(len(own), maxFrames)]
	}
	return user
}

const sdkPrefix = "github.com/flowgo/flowgo/flow-"

// ownPrefixes start the names of the functions of the SDK and of what runs it.
var ownPrefixes = []string{sdkPrefix, "github.com/flowgo/flowgo/proto/", "google.golang.org/grpc.", "runtime/", "sync.(*WaitGroup).Go"}

func isOwn(frame runtime.Frame) bool {
	matches := func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }
	return slices.ContainsFunc(ownPrefixes, matches) && !strings.HasSuffix(frame.File, "_test.go")
}
