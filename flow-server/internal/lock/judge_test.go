package lock_test

import (
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
)

func shaped(value string) part {
	return func(job *flow.Job) { flow.NewState[int64](job, "s").ShapedBy("unit", value) }
}

func TestChangesOfStatesAndTimers(t *testing.T) {
	a, b := state[int64]("a"), state[string]("b")
	aToB, bToA := state("b", from[int64, string]("a")), state("a", from[string, int64]("b"))
	aToBToC := state("c", from[string, bool]("b", from[int64, string]("a")))
	table := state[total[int64]]("/t")
	runCases(t, false, []upgradeCase{
		{"additions", steps(bill(a), bill(a, b, table, timer("t", flow.EventClock))), nil},
		{"a renamed state", steps(bill(a), bill(b)), want(`state "a" is gone.*every key starts empty.*flow.From\("a", ...\).* drop-state/bill/a$`)},
		{"a state returns", steps(bill(a), bill(b), bill(a, b)), want("warning: .*come back into use")},
		{"a migration", steps(bill(a), bill(aToB)), nil},
		{"a chain", steps(bill(a), bill(aToB), bill(aToBToC)), nil},
		{"a chain cut short", steps(bill(aToBToC), bill(state("c", from[string, bool]("b")))), want(`has not moved to "b" yet`)},
		{"a migration from the wrong type", steps(bill(state[bool]("a")), bill(aToB)), want("retype/bill/a.")},
		{"a migration rolled back", steps(bill(aToB), bill(a)), want(`to roll back, give "a" a migration with flow.From\("b"`)},
		{"a migration undone", steps(bill(aToB), bill(bToA)), nil},
		{"a migration stopped", steps(bill(aToB), bill(a, b)), want("stop-migration/bill/a$")},
		{"a migration into a state in use", steps(bill(a, b), bill(aToB)), want("merge/bill/a$")},
		{"a setting", steps(bill(shaped("cent")), bill(shaped("euro"))), want(`setting "unit" is "euro", but the stored values were made with "cent"`)},
		{"a new setting", steps(holding[int64](), bill(shaped("cent"))), nil},
		{"a setting removed", steps(bill(shaped("cent")), holding[int64]()), want(`setting "unit" is gone`)},

		{"a renamed table", steps(bill(table), bill(state[total[int64]]("/u"))), want("drop-state/bill//t$")},
		{"a new column", steps(bill(table), bill(state[both[int64]]("/t"))), want(`warning: .*new column "sum"`)},
		{"a column removed", steps(bill(state[both[int64]]("/t")), bill(table)), want("keep it, .* drop-field/bill//t/sum$")},

		{"a timer removed", steps(bill(timer("t", flow.EventClock)), bill(a)), want(`fails at every start.*flow.RetireTimer\(job, "t".* drop-timer/bill/t$`)},
		{"a timer retired", steps(bill(timer("t", flow.EventClock)), bill(retired("t"))), nil},
		{"a retired timer removed", steps(bill(retired("t")), bill(a)), want("until the last has fired")},
		{"a timer's clock", steps(bill(timer("t", flow.EventClock)), bill(timer("t", flow.WallClock))), want("warning: .*follows current_time instead of event_time")},
	})
}

func TestChangesOfComputationsAndKeys(t *testing.T) {
	type renamed struct {
		Customer string `yson:"customer"`
		Shop     string `yson:"shop"`
	}
	type keyed[T any] struct {
		User T `yson:"user"`
	}
	s, table, alarm, user := state[int64]("s"), state[total[int64]]("/t"), timer("t", flow.EventClock), keyBy("user")
	of := func(parts ...part) flow.Component { return pipelineOf[order]("orders", "bill", parts...) }
	ownColumn := func(column string) flow.Component {
		return flow.Bundle(flow.FromQueue[order]("orders"), flow.Transform("bill", func(job *flow.Job) error {
			flow.KeyBy[string](job, "party")
			s(job)
			flow.NewInput[order](job, "orders").KeyBy(column).OnMessage(func(*flow.Context, order) error { return nil })
			return nil
		}))
	}
	const sinkWarning = `warning: .*sink "bills" may write the new or changed columns`
	runCases(t, false, []upgradeCase{
		{"a renamed computation", steps(bill(s, alarm), pipelineOf[order]("orders", "charge", s, alarm, user)),
			want(`"bill" is gone, which orphans the state "s" and the pending timers of "t".* drop-computation/bill$`)},
		{"one that stores nothing", steps(of(), pipelineOf[order]("orders", "charge")), nil},
		{"one with only a table", steps(bill(table), pipelineOf[order]("orders", "charge", table, user)), nil},
		{"one with a table and a new key", steps(bill(table), pipelineOf[order]("orders", "charge", table, keyBy("shop"))), want("its table fails the job")},
		{"a renamed source", steps(bill(s), pipelineOf[order]("sales", "bill", s, user)), want("rows can repeat.* drop-source/read_orders/orders$")},
		{"a source moves", steps(of(), flow.Bundle(flow.FromQueue[order]("orders"), flow.Source("read", func(job *flow.Job) error {
			flow.NewInput[order](job, "orders").OnMessage(func(*flow.Context, order) error { return nil })
			return nil
		}))), nil},

		{"a new key column", steps(bill(s, table, alarm), of(s, table, alarm, keyBy("user", "shop"))),
			want(`\["s"\] is orphaned.*\["/t"\] with the old key fail.*timer of \["t"\].* rekey/bill\.`)},
		{"a key without data", steps(bill(), of(keyBy("user", "shop"), s)), nil},
		{"another column", steps(bill(s), of(s, keyBy("shop"))), want(`keyed by the column "shop" of "orders" instead of "user"`)},
		{"columns in another order", steps(of(s, keyBy("user", "shop")), of(s, keyBy("shop", "user"))), want("rekey/bill.")},
		{"another column of one input", steps(ownColumn("user"), ownColumn("shop")), want(`the column "shop" of "orders" instead of "user"`)},
		{"a column that is now copied", steps(bill(s), ownColumn("user")), nil},
		{"a renamed column", steps(bill(s), pipelineOf[renamed]("orders", "bill", s, keyBy("customer"))), want(sinkWarning)},
		{"a renamed column of a table", steps(bill(table), pipelineOf[renamed]("orders", "bill", table, keyBy("customer"))), want("use new tables", sinkWarning)},
		{"a wider key", steps(pipelineOf[keyed[int32]]("orders", "bill", s, user), pipelineOf[keyed[int64]]("orders", "bill", s, user)), want(sinkWarning)},
		{"a key's sign", steps(pipelineOf[keyed[int64]]("orders", "bill", s, user), pipelineOf[keyed[uint64]]("orders", "bill", s, user)), want("rekey/bill.", sinkWarning)},
	})
}

func TestAPauseKeepsTheGraphAndTheSchemas(t *testing.T) {
	s, user := state[int64]("s"), keyBy("user")
	type fewer struct {
		User string `yson:"user"`
	}
	const cure = ".*YT_FLOW_GRACEFUL_UPDATE=0 leaves messages in flight"
	runCases(t, true, []upgradeCase{
		{"code and state", steps(bill(s), bill(s, state[bool]("new"))), nil},
		{"a schema", steps(bill(s), pipelineOf[fewer]("orders", "bill", s, user)),
			want(`stream "bills" changes in the columns \["at" "shop"\]`+cure, `stream "orders" changes`)},
		{"a computation", steps(bill(), pipelineOf[order]("orders", "charge", user)), want(`"bill" is absent`+cure, `"charge" is reading.*but was absent`)},
		{"a stream", steps(bill(), pipelineOf[order]("sales", "bill", user)),
			want("drop-source", `stream "orders" is gone, so its producer's job fails`, "rewire/bill.", "rewire/read_orders.", "rewire/read_sales.")},
	})
}

func TestAcceptingOneChangeAcceptsNoOther(t *testing.T) {
	toText := upgrade(t, false, holding[int64](), holding[string]())[0].Message
	toFlag := upgrade(t, false, holding[int64](), holding[bool]())[0].Message
	if changeName.FindString(toText) == changeName.FindString(toFlag) {
		t.Errorf("two changes have one name: %s", toText)
	}
	odd := upgrade(t, false, bill(state[int64]("a b;$(c)'/")), bill())[0].Message
	if name := changeName.FindStringSubmatch(odd)[1]; strings.ContainsAny(name, " ;$()'") {
		t.Errorf("%s is not one word to a shell", name)
	}
}
