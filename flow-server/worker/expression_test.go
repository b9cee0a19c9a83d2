package worker_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

func keyedBy(expression, plain string) string {
	return `c={$TRANSFORM;$IO;parameters={internal_states=[s]};
		group_by_schema=[{name=h;expression="` + expression + `";type=uint64;required=%true};` + plain + `]}`
}

func TestKeyExpressions(t *testing.T) {
	hash := uint64(2255200014092086422) // of "hello"
	for expression, want := range map[string]uint64{"farm_hash(k) * 1009": hash * 1009, "farm_hash('abc', n)": 9998489714118868374} {
		companion := &fake{}
		r := pipeline{computations: keyedBy(expression, "{name=k;type=string};{name=n;type=int64}")}.start(t, companion)
		r.send("in", worker.Row{Data: row("hello", -1000000)})
		equal(t, must(table.DecodeRow(nil, companion.batches[0].key(0)))[0].Bits, want)
	}
	r := pipeline{computations: keyedBy("1u / (farm_hash(k) - farm_hash('a'))", "{name=k;type=string}")}.start(t, &fake{})
	_, err := r.Run(t.Context(), input("in", event("a", 1)))
	fails(t, err, `column "h"`, `["a";1]`, "division by zero")
}

func TestGlobalKeyIsResumed(t *testing.T) {
	p := pipeline{computations: keyedBy("0u", "")}
	r := p.start(t, &fake{handle: count})
	r.send("in", event("a", 1), event("b", 2))
	p.options.Resume = must(r.Snapshot(t.Context()))
	r = p.start(t, &fake{handle: count})
	r.send("in", event("c", 4))
	equal(t, r.rows("out"), `["c";7]`)

	p.computations = keyedBy("1u", "")
	equal(t, len(p.start(t, &fake{}).ResumeNotes()), 1)
}

func skipIf(expression string) string {
	return `computations={c={skip_if_expression="` + expression + `"}}`
}

func TestSkipIfDropsMessages(t *testing.T) {
	r := pipeline{computations: counter, dynamic: skipIf("k = 'bad' or [$event_timestamp] > 50 and [$stream_id] = 'in'")}.start(t, &fake{handle: echo})
	r.send("in", event("a", 1), event("bad", 2), event("b", 60))
	r.send("in", event("bad", 3))
	r.ok(r.AdvanceWatermark(t.Context(), "", at(100)))
	equal(t, r.Watermark("out"), at(100))

	fails(t, r.Reconfigure(t.Context(), node("{"+skipIf("length(k) > 1")+"}")), "does not evaluate the function length")
	r.send("in", event("bad", 4))
	r.ok(r.Reconfigure(t.Context(), node("{"+skipIf("")+"}")))
	r.send("in", event("bad", 5))
	equal(t, r.rows("out"), `["a";1] ["bad";5]`)
	equal(t, r.run().Notes, []string{`skip_if_expression of computation "c" dropped messages: 4`})
}

func TestSkippedSourceRowDoesNotMoveTheWatermark(t *testing.T) {
	const source = `c={$READER;output_stream_ids=[out];source_streams={q={$QUEUE}}}`
	r := pipeline{computations: source, dynamic: skipIf("[$row_index] = 1")}.start(t, nil)
	r.send("q", event("a", 10), event("b", 90), event("c", 20))
	equal(t, r.rows("out"), `["a";10] ["c";20]`)
	equal(t, r.Watermark("out"), at(20))

	_, err := pipeline{computations: source, dynamic: skipIf("n = 'a'")}.build()
	fails(t, err, `stream "q"`, "int64 and string")
}

func TestSkipIfMustNotGiveNull(t *testing.T) {
	r := pipeline{computations: counter, dynamic: skipIf("n > 1 or null")}.start(t, &fake{})
	_, err := r.Run(t.Context(), input("in", event("a", 1)))
	fails(t, err, "gives null", `["a";1]`)
}
