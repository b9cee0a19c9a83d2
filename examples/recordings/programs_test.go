package recordings_test

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/flowgo/flowgo/examples/deadletter/orders"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// billAsRecorded is examples/deadletter before it had standard dead letters.
var billAsRecorded = flow.Transform("bill", func(job *flow.Job) error {
	type deadLetter struct {
		Order  flow.Row `yson:"order"`
		Reason string   `yson:"reason"`
	}
	accounts := flow.NewState[orders.Account](job, "account")
	reports := flow.NewOutput[orders.Account](job, "accounts")
	dead := flow.NewOutput[deadLetter](job, "dead_letters")

	input := flow.NewInput[orders.Order](job, "orders")
	input.OnMessage(func(ctx *flow.Context, order orders.Order) error {
		account := accounts.Mutate(ctx)
		account.Customer = order.Customer
		account.Orders++
		cents, err := strconv.ParseUint(order.Cents, 10, 32)
		if err != nil {
			return fmt.Errorf("%q is not a number of cents", order.Cents)
		}
		account.Cents += int64(cents)
		reports.Emit(ctx, *account)
		return nil
	})
	input.OnFailure(func(ctx *flow.Context, cause error) error {
		dead.Emit(ctx, deadLetter{ctx.Row(), cause.Error()})
		return nil
	})
	return nil
})

// newProjectAsRecorded is what flowdev new wrote then.
var newProjectAsRecorded = flow.Transform("count", func(job *flow.Job) error {
	type view struct {
		Page string `yson:"page"`
		User string `yson:"user"`
	}
	type total struct {
		Page  string `yson:"page"`
		Views int64  `yson:"views"`
	}
	var params struct {
		IgnoredUsers []string `yson:"ignored_users"`
	}
	seen := flow.NewState[int64](job, "seen")
	totals := flow.NewOutput[total](job, "totals")

	flow.NewInput[view](job, "views").OnMessage(func(ctx *flow.Context, in view) error {
		if slices.Contains(params.IgnoredUsers, in.User) {
			return nil
		}
		n := seen.Mutate(ctx)
		*n++
		totals.Emit(ctx, total{in.Page, *n})
		return nil
	})
	return job.Parameters(&params)
})
