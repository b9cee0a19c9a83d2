package check_test

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

func keeping[T any]() flow.Component {
	return billing[order, cents](func(job *flow.Job) { flow.NewState[T](job, "more") })
}

//nolint:unused // The fields are there to be found unusable.
func TestFieldsThatWouldBeLost(t *testing.T) {
	type lower struct {
		Cents int64  `yson:"cents"`
		note  string `yson:"note"`
	}
	type hidden struct{ total int64 }
	type cached struct {
		At    time.Time
		Next  *cached
		cache map[string]int
	}
	type fromJSON struct {
		Cents int64 `json:"cents"`
	}
	withState := edit(t, shop, "[seen]", "[seen; more]")
	const unexported = `bill = | field note of check_test.lower has a yson tag but is not exported`

	expect(t, shop, run(t, shop, billing[order, lower]()), unexported)
	expect(t, shop, run(t, shop, billing[order, fromJSON]()), "bill = | warning: computation \"bill\": check_test.fromJSON has json tags")
	expect(t, withState, run(t, withState, keeping[map[string][]lower]()), unexported)
	expect(t, withState, run(t, withState, keeping[hidden]()), "bill = | check_test.hidden has no exported field")
	for _, sound := range []flow.Component{keeping[cached](), keeping[time.Time](), keeping[fromJSON](), keeping[struct{}]()} {
		expect(t, withState, run(t, withState, sound))
	}
}
