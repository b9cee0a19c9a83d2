package flowtest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// reporter stands in for a *testing.T, and keeps the failures.
type reporter struct {
	failures []string
	cleanups []func()
}

func (r *reporter) Helper()             {}
func (r *reporter) Logf(string, ...any) {}
func (r *reporter) Cleanup(f func())    { r.cleanups = append(r.cleanups, f) }

func (r *reporter) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *reporter) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

// failuresOf runs a test and returns its failures, one a line.
func failuresOf(test func(t flowtest.TB)) string {
	r, done := &reporter{}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	return strings.Join(r.failures, "\n")
}

// runTest is how the examples get a t.
func runTest(test func(t flowtest.TB)) { fmt.Print(failuresOf(test)) }
