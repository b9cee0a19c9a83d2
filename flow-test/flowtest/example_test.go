package flowtest_test

import (
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// In a real test, t is its *testing.T.
func ExampleNew() {
	runTest(func(t flowtest.TB) {
		p := flowtest.New(t, "testdata/shop.yson", shop)
		flowtest.Push(p, "queue", Order{"c01", "tea"}, Order{"c01", "cake"})
		fmt.Println(flowtest.Take[Bill](p, "bills"))
		fmt.Println(flowtest.State[string, Account](p, "/account"))
	})
	// Output:
	// [{c01 3} {c01 8}]
	// map[c01:{8}]
}

func ExampleAlone() {
	runTest(func(t flowtest.TB) {
		p := flowtest.Alone(t, remind, flowtest.KeyBy("customer"))
		flowtest.PushAt(p, "orders", time.Unix(100, 0), Order{"c01", "tea"})
		for _, second := range []int64{109, 110, 111} {
			p.AdvanceWatermark(time.Unix(second, 0))
			fmt.Println(second, flowtest.Take[Reminder](p, "reminders"))
		}
	})
	// Output:
	// 109 []
	// 110 [{c01 tea}]
	// 111 []
}

func ExampleFake() {
	runTest(func(t flowtest.TB) {
		p := flowtest.New(t, "testdata/shop.yson", shop, flowtest.Fake("prices", fixedPrices{"tea": 1}))
		flowtest.Push(p, "queue", Order{"c01", "tea"})
		fmt.Println(flowtest.Take[Bill](p, "bills"))
	})
	// Output: [{c01 1}]
}

func ExamplePipeline_Reconfigure() {
	runTest(func(t flowtest.TB) {
		p := flowtest.New(t, "testdata/shop.yson", shop)
		p.Reconfigure("prices", `{prices = {tea = 4}}`)
		flowtest.Push(p, "queue", Order{"c01", "tea"})
		fmt.Println(flowtest.Take[Bill](p, "bills"))
	})
	// Output: [{c01 4}]
}
