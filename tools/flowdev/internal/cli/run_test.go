package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var firstBills = []string{
	`{"customer":"c01","orders":1,"previous":"","owed":3,"currency":"EUR"}`,
	`{"customer":"c01","orders":2,"previous":"tea","owed":8,"currency":"EUR"}`,
}

func TestRunReadsNamesakesInTestdata(t *testing.T) {
	flowdev(t, runHere(t, shop)...).ends(0, "rows in", "loaded bill/prices from testdata/shop/testdata/prices.yson; rows: 2").prints(firstBills...)
}

func TestChaosChangesNothing(t *testing.T) {
	flowdev(t, runHere(t, shop, "--chaos", "7")...).ends(0).prints(firstBills...)
}

func TestFlagsComeBeforeTestdata(t *testing.T) {
	orders := tempFile(t, "my orders.YSON", "{customer=c02;item=jam}")
	prices := tempFile(t, "prices.jsonl", `{"item":"jam","price":9007199254740993,"hash":0}`)
	flowdev(t, runHere(t, shop, "--input", "read/orders="+orders, "--table", "prices="+prices)...).ends(0).
		prints(`{"customer":"c02","orders":1,"previous":"","owed":9007199254740993,"currency":"EUR"}`)
}

func TestNewRunContinuesFromSavedState(t *testing.T) {
	out := t.TempDir()
	flowdev(t, runHere(t, shop, "--out", out)...).ends(0).prints()
	sameLines(t, contents(t, out, "bill.bills.jsonl"), firstBills...)
	flowdev(t, runHere(t, shop, "--table", out)...).ends(0).prints(
		`{"customer":"c01","orders":3,"previous":"cake","owed":11,"currency":"EUR"}`,
		`{"customer":"c01","orders":4,"previous":"tea","owed":16,"currency":"EUR"}`)
	flowdev(t, runHere(t, shop, "--table", out, "--out", out)...).ends(1, "would be overwritten")
}

// The files in testdata/state-v1 stand for those that users have saved. Never change them.
func TestVersion1OfSavedStateLoads(t *testing.T) {
	const saved = "testdata/state-v1"
	dir := t.TempDir() // Without testdata, every schema comes from the saved headers.
	args := []string{"--config", shop + "/pipeline.yson", "--table", saved}
	orders := tempFile(t, "orders.jsonl", `{"customer":{"$base64":"/w=="},"item":"tea"}`)
	flowdev(t, runHere(t, dir, append(args, "--input", orders)...)...).ends(0).prints(
		`{"customer":{"$base64":"/w=="},"orders":18446744073709551615,"previous":{"$base64":"gAE="},"owed":-9223372036854775805,"currency":"EUR"}`)

	out := t.TempDir()
	flowdev(t, runHere(t, dir, append(args, "--out", out)...)...).ends(0)
	entries, err := os.ReadDir(saved)
	check(t, err)
	for _, entry := range entries {
		if got, want := contents(t, out, "state", entry.Name()), contents(t, saved, entry.Name()); got != want {
			t.Errorf("%s is saved again as:\n%swant:\n%s", entry.Name(), got, want)
		}
	}
}

func TestSinksAreLabelledAndLoadAgain(t *testing.T) {
	const row = `"id":18446744073709551615,"data":{"$base64":"/wA="},"at":"2025-05-01T12:00:00.000001Z"}`
	first := tempFile(t, "rows.yson", `{id=18446744073709551615u;data="\xff\0";at=1746100800000001}`)
	flowdev(t, "run", copier, "--input", first).ends(0).
		prints(`{"$sink":"copy/all",`+row, `{"$sink":"copy/ids","id":18446744073709551615}`)

	out, again := t.TempDir(), t.TempDir()
	flowdev(t, "run", copier, "--input", first, "--out", out).ends(0)
	flowdev(t, "run", copier, "--input", filepath.Join(out, "copy.all.jsonl"), "--out", again).ends(0)
	sameLines(t, contents(t, again, "copy.all.jsonl"), "{"+row)
}

func TestSortedTableSinkGivesItsFinalRows(t *testing.T) {
	config := edited(t, shop, "NYT::NFlow::TSyncQueueSink", "NYT::NFlow::NSortedDynamicTable::TSyncSink")
	schema := tempFile(t, "schema.json", `[{"name":"customer","type":"string","sort_order":"ascending"},{"name":"orders","type":"uint64"},`,
		`{"name":"previous","type":"string"},{"name":"owed","type":"int64"},{"name":"currency","type":"string"}]`)
	flowdev(t, runHere(t, shop, "--config", config)...).ends(1, "--schema bill/bills=FILE")
	flowdev(t, runHere(t, shop, "--config", config, "--schema", "bill/bills="+schema)...).ends(0).
		prints(`{"customer":"c01","currency":"EUR","orders":2,"owed":8,"previous":"tea"}`)
}

func TestEachFileIsAPartition(t *testing.T) {
	r := flowdev(t, "run", copier, "--input", tempFile(t, "a.jsonl", `{"id":1}`), "--input", tempFile(t, "empty.jsonl"),
		"--input", tempFile(t, "b.yson", `{id=2}`)).ends(0, "empty.jsonl has no rows")
	if strings.Count(r.stdout, "\n") != 4 || !strings.Contains(r.stdout, `"id":1}`) || !strings.Contains(r.stdout, `"id":2}`) {
		t.Errorf("got:\n%s", r.stdout)
	}
}

func TestColumnsAreNeverLostSilently(t *testing.T) {
	rows := tempFile(t, "rows.jsonl", strings.Repeat(`{"id":1}`+"\n", 2000), `{"id":2,"dta":"late"}`)
	flowdev(t, "run", copier, "--input", rows).ends(0, `the column "dta" is not in the stream rows`, `did you mean "dta"?`)
	schema := tempFile(t, "schema.yson", "[{name=id;type=uint64}]")
	flowdev(t, "run", copier, "--input", rows, "--schema", "queue="+schema).ends(1, `rows.jsonl:2002: column "dta" is not in the schema`)
}

func TestFailedRunLeavesTheFolderAsItWas(t *testing.T) {
	old := tempFile(t, "bill.bills.jsonl", "old")
	orders := tempFile(t, "orders.jsonl", `{"customer":"c01","item":"caviar"}`)
	flowdev(t, runHere(t, shop, "--input", orders, "--out", filepath.Dir(old))...).ends(1, "caviar has no price", "nothing is written")
	var files []string
	check(t, filepath.WalkDir(filepath.Dir(old), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if !slices.Equal(files, []string{old}) || contents(t, old) != "old" {
		t.Errorf("the folder holds %q, and the old file %q", files, contents(t, old))
	}
}

func TestOutputIsNotAppendedToAnInput(t *testing.T) {
	rows := tempFile(t, "rows.jsonl", `{"id":1}`)
	stdout, err := os.OpenFile(rows, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer stdout.Close()
	flowdevTo(t, stdout, "run", copier, "--input", rows).ends(1, "also where standard output goes")
}

func TestRunRefuses(t *testing.T) {
	file := func(name string, lines ...string) string { return tempFile(t, name, lines...) }
	for _, c := range []struct{ flag, value, message string }{
		{"--input", "order=x.jsonl", `no source is named "order" among ["read/orders"]; did you mean "orders"?`},
		{"--input", "orders=", "the file is missing"},
		{"--input", "absent.jsonl", "no such file"},
		{"--input", file("a.xlsx", "a,b"), "we read JSON Lines"},
		{"--input", file("a.txt", "c01"), "plain text fills one column"},
		{"--input", file("a.jsonl", `{"name":"c01"}`), `a.jsonl: computation "bill" is keyed by "customer", but no row of read/orders has that column; is it the rows' "name"`},
		{"--input", file("a.jsonl", "", `{"customer":7,"item":"tea"}`), `a.jsonl:2: column "customer"`},
		{"--table", file("a.jsonl"), "say which state or table it is for, as NAME=FILE: bill/account, bill/history, bill/last, bill/prices"},
		{"--table", "prices=" + file("a.jsonl", `{"item":"a","price":1}`, `{"item":"a","price":2}`), "a.jsonl:2: an earlier row has the same key"},
		{"--table", "last=" + file("a.jsonl", `{"customer":"a"}`), `a.jsonl:1: a row of this state needs either "$value" or "$bytes"`},
		{"--table", file("a.jsonl", `{"$flowdev_state":2}`), "version 2 of the format"},
		{"--table", "account=testdata/state-v1/bill.last.jsonl", `holds state of the kind "internal"`},
		{"--schema", "placed=" + file("s.yson", "[{name=a;type=string}]"), "has a schema in the config"},
		{"--schema", "orders=" + file("s.yson", "[{name=a;type=strng}]"), "strng"},
		{"--config", edited(t, shop, "input_stream_ids = [placed]", "input_stream_ids = [plcaed]"), "nothing was run"},
	} {
		flowdev(t, runHere(t, shop, c.flag, c.value)...).ends(1, c.message).prints()
	}
	flowdev(t, "run", copier).ends(1, "the source copy/queue has no input")
	flowdev(t, "run", copier, "--input", file("a.jsonl", `{"name":"c01"}`)).ends(1, `reads the columns ["id" "data" "at"], but the rows have only ["name"]`)
	flowdev(t, "run", shop).ends(1, "holds no Go files")
	flowdev(t, "run", shop, "--", "false").ends(1)
}

func TestWrongUsageExitsWith2(t *testing.T) {
	for _, args := range [][]string{
		{"rnu"}, {"new"}, {"run", "a", "b"}, {"run", "--"}, {"run", "--chaos", "x"}, {"run", "--format", "xlsx"},
		{"run", "--horizon", "0s"}, {"graph", "--format", "png"}, {"check", "--jsn"},
	} {
		flowdev(t, args...).ends(2, "--help")
	}
}

func TestCompletionOffersNames(t *testing.T) {
	if r := flowdev(t, "__complete", "run", shop, "--input", "").ends(0); !strings.HasPrefix(r.stdout, "read/orders=\n") {
		t.Errorf("got:\n%s", r.stdout)
	}
}
