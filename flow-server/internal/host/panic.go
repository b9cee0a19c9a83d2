package host

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

const (
	maxFrames     = 6
	maxFrameBytes = 160
)

// PanicError is a panic of user code. Its text has the whole value, since a secret that is cut in
// two can no longer be found. The frames after it take about 1,000 bytes at most.
type PanicError struct {
	text  string
	cause error
}

// Error returns the panic's value and the innermost frames of user code.
func (e *PanicError) Error() string { return e.text }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error { return e.cause }

// Recover turns a panic into a [*PanicError] in *err. It works only when deferred directly.
func Recover(err *error) {
	value := recover()
	if value == nil {
		return
	}
	cause, _ := value.(error)
	*err = &PanicError{"panic: " + fmt.Sprint(value) + whereabouts(), cause}
}

// Run calls user code and then ended, in whatever way that code ends. After runtime.Goexit, exited is
// set, and Run does not return.
func Run(call func() error, ended func(err error, exited bool)) {
	var err error
	returned := false
	defer func() {
		exited := !returned && err == nil
		if exited {
			err = errors.New("the code ended its goroutine with runtime.Goexit, as t.Fatal does" + whereabouts())
		}
		ended(err, exited)
	}()
	defer Recover(&err)
	err, returned = call(), true
}

func whereabouts() string { return " [at " + strings.Join(panicFrames(), " < ") + "]" }

// panicFrames describes the innermost frames of user code, or of the SDK if it alone is on the stack.
func panicFrames() []string {
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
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

func isOwn(frame runtime.Frame) bool {
	if strings.HasSuffix(frame.File, "_test.go") {
		return false
	}
	for _, prefix := range []string{sdkPrefix, "github.com/flowgo/flowgo/proto/", "google.golang.org/grpc.", "runtime/", "sync.(*WaitGroup).Go"} {
		if strings.HasPrefix(frame.Function, prefix) {
			return true
		}
	}
	return false
}
