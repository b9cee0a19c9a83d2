package cli_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

const debugging = "../../../../examples/debugging"

// linesWith returns in order what follows a mark, in the lines that have it.
func linesWith(text, mark string) (found []string) {
	for line := range strings.Lines(text) {
		if _, rest, ok := strings.Cut(line, mark); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	slices.Sort(found)
	return found
}

func TestTraceGivesExactlyTheOutputsThatHaveTheRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var rows []string
	for i := range 2500 {
		rows = append(rows, fmt.Sprintf(`{"id":"e%d","user":"u%d","at":%d}`, i, random.IntN(5), 1_740_000_000+5*i+random.IntN(30)))
	}
	run := []string{"run", "testdata/spans", "--input", tempFile(t, "events.jsonl", rows...)}
	untraced := flowdev(t, run...).ends(0).stdout
	for _, test := range []struct{ ids, flags []string }{
		{[]string{"e0"}, nil},
		{[]string{"e998", "e1500", "e1503", "e2499"}, nil},
		{[]string{"e3", "e1001"}, []string{"--chaos", "1"}},
		{[]string{"e700", "e1999"}, []string{"--chaos", "2"}},
	} {
		args := slices.Concat(run, test.flags)
		for _, id := range test.ids {
			args = append(args, "--trace", "id="+id)
		}
		r := flowdev(t, args...).ends(0)
		want := slices.DeleteFunc(linesWith(untraced, ""), func(row string) bool {
			return !slices.ContainsFunc(test.ids, func(id string) bool { return strings.Contains(row, `"`+id+`"`) })
		})
		if got := linesWith(r.stderr, "goes to the sink group/spans: "); len(want) < 4 || !slices.Equal(got, want) {
			t.Errorf("%v: the trace has\n%s\nwant\n%s", test, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		if r.stdout != untraced {
			t.Errorf("%v: the trace has changed the result", test)
		}
		if open := linesWith(r.stderr, "trace: at the end, "); len(open) > len(test.ids) {
			t.Errorf("%v: the trace still holds %q", test, open)
		}
	}
}

func TestTraceAndTapExplainWhatTheyCannotFind(t *testing.T) {
	flowdev(t, "run", debugging, "--trace", "custmer=ann").ends(1, `no source or stream has a column "custmer"; they have at, cents, customer,`)
	flowdev(t, "run", debugging, "--trace", "ann").ends(1, "as in --trace customer=ann")
	flowdev(t, "run", debugging, "--trace", "customer=bob", "--trace", "id=x").ends(0, "trace: no row of orders (source) or payments (source) has id=x\n")
	flowdev(t, "run", debugging, "--tap", "uniq").ends(1, "choose from orders, payments, receipts, screened, totals, unique")
}

func TestTraceMatchesAValueAsItsColumnReadsIt(t *testing.T) {
	flowdev(t, "run", debugging, "--trace", "at=2025-03-01T12:20:00+03:00").ends(0, `screen {"customer":"testa"} takes #1`)
	// No source has this column.
	flowdev(t, "run", debugging, "--trace", "hour=2025-03-01T11:00:00Z").ends(0, "trace: #1 on totals at ", `"customer":"bob"`)
}

func TestTraceTellsOfASkippedRow(t *testing.T) {
	config := tempFile(t, "pipeline.yson", `{dynamic_spec={computations={dedupe={skip_if_expression="cents > 800"}}}}`)
	flowdev(t, "run", debugging, "--config", config, "--trace", "id=5").ends(0, "trace: dedupe skips #2\ntrace:   the trail ends: skip_if_expression drops it\n")
}

func TestTraceTellsOfLookupsAndOfAFailure(t *testing.T) {
	orders := tempFile(t, "orders.jsonl", `{"customer":"ann","item":"yacht"}`)
	flowdev(t, runHere(t, shop, "--input", orders, "--trace", "item=yacht")...).
		ends(1, `looks up {"item":"yacht"} in bill/prices: nothing`, "the trail ends: it fails its batch")
}

func TestTraceKeepsAValueFromTheTerminal(t *testing.T) {
	const name = `\u001b[2J\u009b2J\u202e\u007f\r%s`
	orders := tempFile(t, "orders.jsonl", `{"id":7,"customer":"`+name+`","cents":5,"at":"2025-03-01T09:00:00Z"}`)
	flowdev(t, "run", debugging, "--input", "orders="+orders, "--trace", "id=7").ends(0, `screen {"customer":"`+name+`"} takes #1`)
}

func TestAFolderIsWrittenThoughTheTapIsClosed(t *testing.T) {
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	check(t, reader.Close())
	dir := t.TempDir()
	flowdevTo(t, writer, "run", debugging, "--tap", "unique", "--out", dir).ends(0)
	if totals := contents(t, dir, "hourly.totals.jsonl"); strings.Count(totals, "\n") != 3 {
		t.Errorf("the totals are:\n%s", totals)
	}
}
