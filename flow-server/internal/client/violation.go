package client

import (
	"errors"
	"fmt"
	"strings"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Violation is a response that breaks a rule of a real worker.
type Violation struct {
	Rule   string
	Aborts bool // the worker would crash instead of failing one job
}

func (v *Violation) Error() string {
	if v.Aborts {
		return "a Flow worker would abort: " + v.Rule
	}
	return "a Flow worker would fail the job: " + v.Rule
}

// Rejected returns a violation for which a worker fails the job.
func Rejected(format string, args ...any) error {
	return &Violation{Rule: fmt.Sprintf(format, args...)}
}

// Aborted returns a violation on which a worker crashes.
func Aborted(format string, args ...any) error {
	return &Violation{Rule: fmt.Sprintf(format, args...), Aborts: true}
}

// OnlyViolations drops any other failure. It is for calls whose outcome a real worker does not wait for.
func OnlyViolations(err error) error {
	if _, broken := errors.AsType[*Violation](err); broken {
		return err
	}
	return nil
}

// CheckEcho holds a response to the id of its request.
func CheckEcho(method string, sent, got *pb.Guid) error {
	if sent.GetFirst() != got.GetFirst() || sent.GetSecond() != got.GetSecond() {
		return Aborted("the response to %s does not echo request_id", method)
	}
	return nil
}

// Blame names a computation or a resource in an error, unless a Go companion has already done so.
func Blame(kind, id string, err error) error {
	if err == nil {
		return nil
	}
	place := fmt.Sprintf("%s %q", kind, id)
	if strings.HasPrefix(err.Error(), place) {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
