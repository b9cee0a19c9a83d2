package operator

import (
	"fmt"
	"regexp"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// maxDuration keeps the sum of a time and two durations within an int64 of nanoseconds.
const maxDuration = 50 * 365 * 24 * time.Hour

// namePattern is Flow's rule for the ids of streams, of which an operator's name becomes a part.
var namePattern = regexp.MustCompile(`^[0-9A-Za-z_-]+$`)

// common is what every operator has.
type common struct {
	job  *flow.Job
	name string
	// kind is in the lock, so its text never changes.
	kind string
	// label starts each error, as in `the windows "hourly"`.
	label  string
	agenda *agenda
	late   *flow.Counter // nil unless the operator can find a row late
}

func declare(job *flow.Job, kind, name string) common {
	c := common{job: job, name: name, kind: kind, label: fmt.Sprintf("the %s %q", kind, name), agenda: agendaOf(job)}
	job.SetExactTimes()
	if !namePattern.MatchString(name) {
		c.refuse("a name has only letters, digits, _ and -, and at least one")
	}
	return c
}

// refuse fails the set-up.
func (c *common) refuse(format string, args ...any) {
	c.job.Check(func() error { return c.errorf(format, args...) })
}

func (c *common) errorf(format string, args ...any) error {
	return c.blame(fmt.Errorf(format, args...))
}

// checkDuration refuses a setting that is no positive duration, and reports whether it is one.
func (c *common) checkDuration(setting string, d time.Duration) bool {
	switch {
	case d <= 0:
		c.refuse("the %s is %v, but must be positive", setting, d)
	case d < time.Millisecond: // a bare number compiles, and counts nanoseconds
		c.refuse("the %s is %v, which is under a millisecond; does it lack a unit, such as time.Second?", setting, d)
	case d > maxDuration:
		c.refuse("the %s is over 50 years", setting)
	default:
		return true
	}
	return false
}

// requireCallback refuses the job unless a callback has been set by the end of the set-up.
func (c *common) requireCallback(method string, isSet func() bool) {
	c.job.Check(func() error {
		if isSet() {
			return nil
		}
		return c.errorf("it has no callback; give %s a function", method)
	})
}

// checkFirstCallback refuses a second callback. Like any declaration, it panics after the set-up.
func (c *common) checkFirstCallback(method string, isSet bool) {
	c.job.Check(func() error {
		if isSet {
			return c.errorf("it has %s twice", method)
		}
		return nil
	})
}

func (c *common) declareLateRows() {
	if namePattern.MatchString(c.name) { // a bad name has its own fault
		c.late = flow.NewCounter(c.job, "late_rows", flow.Label{Name: "operator", Value: c.name})
	}
}

// fail makes the running handler fail, unless err is nil. It reports whether it did.
func (c *common) fail(ctx *flow.Context, err error) bool {
	if err != nil {
		ctx.Fail(c.blame(err))
	}
	return err != nil
}

// blame names the operator in an error, unless that is nil.
func (c *common) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.label, err)
}
