package lock_test

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

func windows[A any](name string, size time.Duration) part {
	return func(job *flow.Job) {
		operator.NewWindows(job, name, operator.Tumbling(size), func(*A, A) {}).OnClose(func(*flow.Context, operator.Window, A) error { return nil })
	}
}

func TestChangesOfOperators(t *testing.T) {
	hourly := windows[int64]("w", time.Hour)
	dedupe := func(job *flow.Job) { operator.NewDedupe(job, "d", time.Hour) }
	expiring := func(job *flow.Job) { operator.NewExpiring[int64](job, "d", time.Hour) }
	const cure = "add an operator with a new name, and keep this one until it holds nothing that you need; or accept"
	runCases(t, false, []upgradeCase{
		{"a second one", steps(bill(hourly), bill(hourly, windows[string]("x", time.Minute))), nil},
		{"a renamed one", steps(bill(hourly), bill(windows[int64]("x", time.Hour))), want("all that the windows operator .*keep the operator and its name until")},
		{"the last one removed", steps(bill(hourly), bill()), want("drop-state/bill/w$", "gives them no more rows.* drop-timer/bill/flowgo_agenda$")},
		{"another type", steps(bill(hourly), bill(windows[string]("w", time.Hour))), want("string, but is stored as .*int64.*" + cure)},
		{"another size", steps(bill(hourly), bill(windows[int64]("w", time.Minute))), want(`"size".*`+cure, `"step"`)},
		{"another size after a release without it", steps(bill(hourly), bill(), bill(windows[int64]("w", time.Minute))), want("warning: ", `"size"`, `"step"`)},
		{"another kind with fields that fit", steps(bill(dedupe), bill(expiring)), want("stored by the dedupe operator.*" + cure)},
		{"a renamed field", steps(bill(windows[total[int64]]("w", time.Hour)), bill(windows[sum[int64]]("w", time.Hour))), want("add was=total")},
	})
}
