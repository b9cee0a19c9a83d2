package lock_test

import (
	"testing"

	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

func TestWhatWasDroppedIsJudgedWholeWhenItReturns(t *testing.T) {
	type plain = total[int64]
	type left[T any] struct {
		Left T `yson:"left"`
	}
	const returns = "warning: .*come back into use"
	none, noComputation := bill(), pipelineOf[order]("orders", "charge")
	runCases(t, false, []upgradeCase{
		{"the same struct", steps(holding[tree[plain]](), none, holding[tree[plain]]()), want(returns)},
		{"many messages", steps(holding[descriptorpb.FileDescriptorSet](), none, holding[descriptorpb.FileDescriptorSet]()), want(returns)},
		{"a field of another type", steps(holding[plain](), none, holding[total[string]]()), want(returns, `"s" \(dropped before\), field "total" is string`)},
		{"with its computation", steps(holding[plain](), noComputation, holding[total[string]]()), want(returns, "retype/bill/s/total.")},
		{"another setting", steps(bill(shaped("cent")), none, bill(shaped("euro"))), want(returns, `made with "cent"`)},
		{"inside a field", steps(holding[both[plain]](), holding[plain](), holding[both[total[bool]]]()), want(returns, "retype/bill/s/sum/total.")},
		{"a field like another", steps(holding[sides[plain, plain]](), holding[left[plain]](), holding[sides[plain, total[bool]]]()),
			want(returns, "retype/bill/s/right/total.")},
		{"a recursive field", steps(holding[tree[int64]](), holding[struct{}](), holding[tree[int64]]()), want(returns, returns)},
		{"below a field that was renamed since", steps(holding[total[both[int64]]](), holding[total[plain]](), holding[sumWasTotal[plain]](), holding[sumWasTotal[both[bool]]]()),
			want("was int64 before it was dropped")},
	})
}

func TestTheTextOfWhatWasDropped(t *testing.T) {
	const text = `{
    version = 1;
    computations = {};
    dropped = {
        "bill//t" = {table = %true; type = int64};
        "bill/a" = int64;
        "bill/b" = {type = struct; fields = {total = int64}; settings = {unit = cent}};
    };
}
`
	stored := parse(t, text)
	if got := lock.Judge(stored, &lock.Lock{Version: 1}, lock.Options{}).Next.Text(); got != text {
		t.Error(got)
	}
}
