package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const deployment = `{cluster_url = c; path = "//home/shop/pipeline"; vanilla = {enable = %true; pool = p};
	dynamic_spec = {computations = {bill = {parameters = {currency = GBP}}}}}`

var balances = []string{
	`{"customer":"c01","currency":"EUR","entries":3,"owed":6}`,
	`{"customer":"c02","currency":"EUR","entries":1,"owed":5}`,
}

func (r result) printsAmong(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout, text) {
			r.t.Errorf("standard output lacks %q:\n%s", text, r.stdout)
		}
	}
}

func TestCodeNeedsNoConfig(t *testing.T) {
	t.Parallel()
	flowdev(t, "run", ledger).ends(0).prints(balances...)
	flowdev(t, "run", ledger, "--chaos", "3", "--watch").ends(0, "no config to watch").prints(balances...)
	flowdev(t, "check", ledger, "--local").ends(0, "the code: no errors, no warnings").prints()
	flowdev(t, "check", ledger, "--local", "--json").ends(0).printsAmong(`{"findings":[],"derived":true,"readers":{"read_orders":"orders",`)
	flowdev(t, "graph", ledger).ends(0).printsAmong(`(["refunds"])`, "state entries", "joined as /prices")
	printed := tempFile(t, "printed.yson", flowdev(t, "config", ledger).ends(0).stdout)
	flowdev(t, "run", ledger, "--config", printed).ends(0).prints(balances...)

	flowdev(t, "check", ledger).ends(1, "which a cluster needs", "--local")
	flowdev(t, "run", t.TempDir()).ends(1, "holds no Go files and no pipeline.yson", "flowdev new")
}

func TestCodeWithoutSourcesNeedsAConfig(t *testing.T) {
	t.Parallel()
	flowdev(t, "run", "../../../../examples/reference").ends(1, "declares no source or sink", "give a full config")
}

func TestShortConfigNeedsItsCode(t *testing.T) {
	t.Parallel()
	const needed = "the code is needed to derive the spec"
	// A class alone does not make a config a full one.
	withClass := tempFile(t, "class.yson", `{spec = {computations = {bill = {computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation"}}}}`)
	for _, config := range []string{wordcount + "/pipeline.yson", tempFile(t, "bare.yson", deployment), withClass} {
		for _, command := range []string{"run", "check", "graph", "config"} {
			flowdev(t, command, t.TempDir(), "--config", config).ends(1, config, needed, "name the folder").prints()
		}
		flowdev(t, runHere(t, t.TempDir(), "--config", config)...).ends(1, needed)
	}
	flowdev(t, "graph", ledger, "--config", withClass).ends(0).printsAmong("read_orders")
}

func TestCheckOfAShortConfigFindsTheCodeInTheWorkingFolder(t *testing.T) {
	t.Chdir(ledger)
	flowdev(t, "check", "--config", tempFile(t, "base.yson", deployment)).ends(0, "no errors, no warnings\n")
}

func TestLaterConfigsOverlayEarlierOnes(t *testing.T) {
	t.Parallel()
	base := tempFile(t, "base.yson", deployment)
	staging := tempFile(t, "staging.yson", `{path = "//home/staging/pipeline"; dynamic_spec = {computations = {bill = {parameters = {currency = CHF}}}}}`)
	flowdev(t, "run", ledger, "--config", base, "--config", staging).ends(0).printsAmong(`"currency":"CHF"`)
	flowdev(t, "run", ledger, "--config", staging, "--config", base).ends(0).printsAmong(`"currency":"GBP"`)
	flowdev(t, "config", ledger, "--config", base, "--config", staging).ends(0).printsAmong(`pool = "p"`, "//home/staging/orders")
	flowdev(t, "graph", ledger, "--config", base, "--config", staging).ends(0).printsAmong("//home/staging/balances")
	flowdev(t, "run", ledger, "--config", base, "--config", "absent.yson").ends(1, "absent.yson: no such file or directory\n")
}

func TestOverlayWithoutItsBaseGetsAWarning(t *testing.T) {
	t.Parallel()
	const warning = "is read in place of " + wordcount + "/pipeline.yson"
	staging := tempFile(t, "staging.yson", `{path = "//home/staging/pipeline"}`)
	flowdev(t, "run", wordcount, "--config", staging).ends(0, staging+":1:1: warning: this file "+warning)
	flowdev(t, "check", wordcount, "--config", wordcount+"/pipeline.yson", "--config", staging).ends(0, "no warnings")
}

func TestFindingsPointIntoTheRightFile(t *testing.T) {
	t.Parallel()
	base := tempFile(t, "base.yson", deployment)
	for _, c := range []struct{ text, message string }{
		{`dynamic_spec = {computations = {bill = {parameters = {curency = CHF}}}}`, `:2:55: computation "bill": unknown dynamic parameter "curency"`},
		{`spec = {computations = {bil = {}}}`, `:2:25: the code has no computation "bil"; did you mean "bill"?`},
		{`a = 1, b = 2`, `:2:6: expected ';'`},
		// The embedded worker refuses this one, after the check.
		{`spec = {computations = {bill = {sinks = {balances = {parameters = {aggregate_columns = [owed]}}}}}}`, `:2:68: computation "bill", sink "balances": aggregate_columns`},
	} {
		faulty := tempFile(t, "faulty.yson", "{", c.text, "}")
		for _, configs := range [][2]string{{base, faulty}, {faulty, base}} {
			r := flowdev(t, "run", ledger, "--config", configs[0], "--config", configs[1]).ends(1, faulty+c.message)
			if strings.Contains(r.stderr, base) {
				t.Errorf("the sound file is blamed:\n%s", r.stderr)
			}
		}
	}
}

func TestFindingInTheCodeHasAPathThatOpens(t *testing.T) {
	t.Parallel()
	config := tempFile(t, "pipeline.yson", `{spec = {streams = {refunds = {schema = [{name = payee; type = int64}; {name = cents; type = int64}]}}}}`)
	r := flowdev(t, "check", ledger, "--local", "--config", config).ends(1)
	place := regexp.MustCompile(`(?m)^(.*\.go):(\d+):1: .*the key column "payee" is int64`).FindStringSubmatch(r.stdout)
	if place == nil {
		t.Fatalf("got:\n%s", r.stdout)
	}
	line, err := strconv.Atoi(place[2])
	check(t, err)
	if code := strings.Split(contents(t, place[1]), "\n")[line-1]; !strings.Contains(code, `KeyBy("payee")`) {
		t.Errorf("%s is about %s", place[0], code)
	}
}

func TestSourcesGoByTheirNamesInTheCode(t *testing.T) {
	t.Parallel()
	r := flowdev(t, "run", ledger).ends(0, "reading orders from "+ledger+"/testdata/orders.jsonl", "\norders (source)  ", "\nrefunds (source)  ")
	if strings.Contains(r.stderr, "read_") || strings.Contains(r.stderr, "flowgo_") {
		t.Errorf("a derived name shows:\n%s", r.stderr)
	}

	refunds := tempFile(t, "refunds.jsonl", `{"payee":"c02","cents":1,"note":"late"}`)
	for _, name := range []string{"refunds", "read_refunds/queue"} {
		flowdev(t, "run", ledger, "--input", name+"="+refunds).ends(0, `the column "note" is dropped, since the struct of the source refunds lacks it`).
			prints(`{"customer":"c01","currency":"EUR","entries":2,"owed":8}`, `{"customer":"c02","currency":"EUR","entries":2,"owed":4}`)
	}
	flowdev(t, "run", ledger, "--input", "ordrs="+refunds).ends(1, `among ["orders" "refunds"]; did you mean "orders"?`)
	flowdev(t, "run", ledger, "--input", "queue="+refunds).ends(1, `write one of ["orders" "refunds"]`)
	flowdev(t, "run", ledger, "--input", refunds).ends(1, "as NAME=FILE: orders, refunds")
	flowdev(t, "__complete", "run", ledger, "--input", "").ends(0).printsAmong("orders=\nrefunds=\n")
}

// copyOfLedger returns a folder with the ledger's code, and with these files in its testdata.
func copyOfLedger(t *testing.T, testdata map[string]string) string {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "testdata"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(contents(t, ledger, "main.go")), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module ledger\ngo 1.26.0\n"), 0o600))
	writeWorkspace(t, dir)
	for name, text := range testdata {
		check(t, os.WriteFile(filepath.Join(dir, "testdata", name), []byte(text), 0o600))
	}
	return dir
}

func TestSchemaOfADeclaredSource(t *testing.T) {
	t.Parallel()
	const schema = "[{name = payee; type = string}; {name = cents; type = int32}]"
	refunds := tempFile(t, "refunds.jsonl", `{"payee":"c01","cents":1,"note":"late"}`)
	flag := "refunds=" + tempFile(t, "schema.yson", schema)
	flowdev(t, "run", ledger, "--schema", flag).ends(0, "cents: optional<int32>").prints(balances...)
	flowdev(t, "run", ledger, "--schema", flag, "--input", "refunds="+refunds).ends(1, `refunds.jsonl:1: column "note" is not in the schema`)

	dir := copyOfLedger(t, map[string]string{"refunds.schema.yson": schema, "refunds.jsonl": `{"payee":"c01","cents":1}`})
	flowdev(t, "run", dir).ends(0, "cents: optional<int32>", "give --input orders=FILE, or add "+dir+"/testdata/orders.jsonl").
		prints(`{"customer":"c01","currency":"EUR","entries":1,"owed":-1}`)
}

func TestStateOfAJoinIsSavedAndLoaded(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	flowdev(t, "run", ledger, "--out", out).ends(0).prints()
	sameLines(t, contents(t, out, "bill.balances.jsonl"), balances...)
	flowdev(t, "run", ledger, "--table", out).ends(0).prints(
		`{"customer":"c01","currency":"EUR","entries":6,"owed":12}`,
		`{"customer":"c02","currency":"EUR","entries":2,"owed":10}`)
}

func TestTablesOfAJoinTakeTheKeyByItsNameInTheCode(t *testing.T) {
	t.Parallel()
	r := flowdev(t, "run", ledger,
		"--table", "entries="+tempFile(t, "entries.yson", `{customer = c01; "$value" = 10}`),
		"--table", "accounts="+tempFile(t, "accounts.jsonl", `{"customer":"c01","owed":100}`, `{"customer__flowgo_bill":"c02","owed":200}`),
		"--table", "balances="+tempFile(t, "balances.jsonl", `{"customer":"c03","owed":7}`),
	).ends(0)
	r.prints(
		`{"customer":"c01","currency":"EUR","entries":13,"owed":106}`,
		`{"customer":"c02","currency":"EUR","entries":1,"owed":205}`,
		`{"customer":"c03","currency":null,"entries":null,"owed":7}`)
	if strings.Contains(r.stderr, "warning") {
		t.Errorf("got:\n%s", r.stderr)
	}

	// A table may also have a column of that name outside its key.
	out := t.TempDir()
	flowdev(t, "run", ledger, "--out", out, "--table", "accounts="+tempFile(t, "accounts.jsonl", `{"customer":"c09","owed":1}`),
		"--schema", "accounts="+tempFile(t, "schema.yson", "[{name = customer; type = string}; {name = owed; type = int64}]")).ends(0)
	if saved := contents(t, out, "state", "bill.accounts.jsonl"); !strings.Contains(saved, `{"customer__flowgo_bill":"c09","customer":"c09","owed":1}`) {
		t.Errorf("got:\n%s", saved)
	}
}

func TestInputWithoutItsKeyColumnFailsBeforeTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, row, message string }{
		{"orders", `{"custmer":"c01","item":"tea"}`, `"customer", but no row of orders has that column; did you mean "custmer"?`},
		{"refunds", `{"customer":"c01","cents":1}`, `"payee", but no row of refunds has that column; is it the rows' "customer", which nothing reads?`},
		{"refunds", `{"to":"c01","why":"cold","cents":1}`, `"payee", but no row of refunds has that column; nothing reads the rows' ["to" "why"]`},
		{"refunds", `{"payee":null,"cents":1}`, `"payee", but no row of refunds has that column; it is null wherever it stands`},
		{"refunds", `{"cents":1}`, `"payee", but no row of refunds has that column` + "\n"},
	} {
		rows := tempFile(t, "rows.jsonl", c.row, c.row)
		r := flowdev(t, "run", ledger, "--input", c.source+"="+rows).ends(1, rows+`: computation "bill" is keyed by `+c.message)
		if strings.Contains(r.stderr, "rows in") {
			t.Errorf("the pipeline ran:\n%s", r.stderr)
		}
	}

	// One row with the column is enough, in any file, and no row at all is no fault.
	keyless := "refunds=" + tempFile(t, "a.jsonl", `{"cents":1}`)
	flowdev(t, "run", ledger, "--input", keyless, "--input", "refunds="+tempFile(t, "b.jsonl", `{"cents":1}`, `{"payee":"c01","cents":1}`)).ends(0)
	flowdev(t, "run", ledger, "--input", "refunds="+tempFile(t, "empty.jsonl")).ends(0, "has no rows")
}

func TestOpenPipeWithoutItsKeyColumnFailsAtItsEnd(t *testing.T) {
	p := startFlowdev(t, "run", ledger, "--input", "refunds=-")
	p.send(`{"paye":"c01","cents":1}` + "\n")
	p.await(p.stderr, `warning: standard input: refunds reads the column "payee", which the rows lack, as null; did you mean "paye"?`)
	check(t, p.stdin.Close())
	if messages := p.ends(1); !strings.Contains(messages, `is keyed by "payee", but no row of its input "refunds" has that column`) {
		t.Errorf("got:\n%s", messages)
	}
}

func TestWatchAppliesEditsOfAnOverlay(t *testing.T) {
	overlay := tempFile(t, "overlay.yson", "{}")
	edit := func(text string) { check(t, os.Rename(tempFile(t, "overlay.yson", text), overlay)) }
	p := startFlowdev(t, "run", wordcount, "--config", wordcount+"/pipeline.yson", "--config", overlay, "--watch", "--input", "lines=-")
	count := func(line, want string) {
		p.send(line + "\n")
		if got := p.await(p.stdout, "word"); got != want {
			t.Errorf("%q gives %s first, want %s", line, got, want)
		}
	}
	count("so a red", `{"word":"red","count":1}`)

	edit(`{dynamic_spec = {resources = {stop_words = {parameters = {wrods = [red]}}}}}`)
	p.await(p.stderr, overlay+`:1:59: resource "stop_words": unknown dynamic parameter "wrods"`)
	p.await(p.stderr, "is not applied")
	edit(`{dynamic_spec = {resources = {stop_words = {parameters = {words = [red]}}}}}`)
	p.await(p.stderr, "applied the new dynamic_spec")
	count("red a so", `{"word":"so","count":1}`)

	edit(`{spec = {resources = {stop_words = {parameters = {words = []}}}}}`)
	p.await(p.stderr, "takes a new run")
	p.await(p.stderr, "applied the new dynamic_spec")
	count("so a red", `{"word":"red","count":2}`)
	check(t, p.stdin.Close())
	p.ends(0)
}

func builtLedger(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "ledger")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./"+ledger).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func TestCommandAndReplayWithAShortConfig(t *testing.T) {
	t.Parallel()
	program, folder := builtLedger(t), t.TempDir()
	flowdev(t, "run", ledger, "--", program).ends(0).prints(balances...)

	configWith := func(env string) string {
		return tempFile(t, "pipeline.yson", `{spec = {resources = {CompanionManager = {parameters = {entrypoint = {env = {`+env+`}}}}}}}`)
	}
	orders := "orders=" + tempFile(t, "orders.jsonl", `{"customer":"c01","item":"caviar"}`)
	flowdev(t, "run", ledger, "--input", orders, "--config", configWith("FLOWGO_CAPTURE_DIR = "+strconv.Quote(folder))).ends(1, "is captured")
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	check(t, err)
	if len(files) != 1 {
		t.Fatalf("captured %q", files)
	}

	flowdev(t, "replay", files[0], ledger).ends(1, "the replay failed", "caviar has no price")
	fixed := configWith("LEDGER_LENIENT = yes")
	const emitted = `emit "balances": {"customer": "c01", "entries": 1, "owed": 0, "currency": "EUR"}`
	flowdev(t, "replay", files[0], ledger, "--config", fixed).ends(0, "the replay succeeded").printsAmong(emitted)
	flowdev(t, "replay", files[0], ledger, "--config", fixed, "--", program).ends(0).printsAmong(emitted)
	flowdev(t, "replay", files[0], t.TempDir(), "--config", fixed, "--", program).ends(1, "the parameters of CompanionManager are left out", "caviar has no price")
}
