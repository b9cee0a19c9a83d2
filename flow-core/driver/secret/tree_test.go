package secret_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
)

func parse(t testing.TB, text string) *yson.Node {
	t.Helper()
	tree, err := yson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func learned(t testing.TB, text string) *secret.Set {
	t.Helper()
	set, tree := new(secret.Set), parse(t, text)
	set.Learn(tree, nil)
	if !tree.Equal(parse(t, text)) {
		t.Fatalf("learning changed the tree to %v", tree)
	}
	return set
}

func TestMask(t *testing.T) {
	for _, c := range []struct{ spec, want, paths string }{
		{
			`{parameters = {db = {password = tiger; port = 5432}; pin_code = 1234; passwd = 123456u; max_tokens = 4096; token = ""}}`,
			`{parameters = {db = {password = xxxxx; port = 5432}; pin_code = 1234; passwd = 0u; max_tokens = 4096; token = ""}}`,
			"[[parameters db password] [parameters passwd]]",
		},
		{
			`{parameters = {credentials = {user = ann; port = 5432}; api_keys = {k3yOne = a; k3yTwo = b}; auth = {method = digest; token = t}}}`,
			`{parameters = {credentials = {user = xxxxx; port = 5432}; api_keys = {xxxxx1 = xxxxx; xxxxx2 = xxxxx}; auth = {method = digest; token = xxxxx}}}`,
			"[[parameters credentials] [parameters api_keys] [parameters auth token]]",
		},
		{
			`{parameters = {headers = [{name = Cookie; value = a}; [Authorization; b]; [Accept; c]]; args = ["--token"; d; e]; drop_headers = [Cookie; Host]}}`,
			`{parameters = {headers = [{name = Cookie; value = xxxxx}; [Authorization; xxxxx]; [Accept; c]]; args = ["--token"; xxxxx; e]; drop_headers = [Cookie; Host]}}`,
			"[[parameters headers] [parameters args]]",
		},
		{
			`{parameters = {path = <token = a> "//t"; weights = {"pg://u:b@db" = 1}; url = "http://api/?v=9fA3kk2&key=c"}}`,
			`{parameters = {path = <token = xxxxx> "//t"; weights = {"pg://u:xxxxx@db1" = 1}; url = "http://api/?v=9fA3kk2&key=xxxxx"}}`,
			"[[parameters path] [parameters weights] [parameters url]]",
		},
		{
			`{sinks = {tokens = {input_stream_ids = [orders]; parameters = {secret = orders; hook = "http://api/orders/new"}}}; streams_dependency = {tokens = [a]}}`,
			`{sinks = {tokens = {input_stream_ids = [orders]; parameters = {secret = xxxxx; hook = "http://api/xxxxx/new"}}}; streams_dependency = {tokens = [a]}}`,
			"[[sinks tokens parameters secret] [sinks tokens parameters hook]]",
		},
	} {
		tree := parse(t, c.spec)
		paths := learned(t, c.spec).Mask(tree)
		if !tree.Equal(parse(t, c.want)) || fmt.Sprint(paths) != c.paths {
			t.Errorf("%s\ngives %v\nand %v", c.spec, tree, paths)
		}
	}
}

func TestKnownValueIsFoundInEverySpelling(t *testing.T) {
	const value = "é \"t\\i/g<e&r\n1"
	tree := &yson.Node{}
	tree.Set("password", &yson.Node{Kind: yson.KindString, Text: value})
	set := new(secret.Set)
	set.Learn(tree)
	asJSON, _ := json.Marshal(value)
	for _, text := range []string{
		value, strconv.Quote(value), fmt.Sprintf("%+q", value), strconv.Quote(strconv.Quote(value)), string(asJSON), tree.Get("password").String(),
		url.QueryEscape(value), url.PathEscape(value), (&url.URL{Path: "/" + value}).String(), url.User(value).String(),
	} {
		if got := set.Text("before" + text + "after"); strings.NewReplacer(`"`, "", `\`, "", "/", "").Replace(got) != "beforexxxxxafter" {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestPartsOfValuesAreKnown(t *testing.T) {
	set := learned(t, `{parameters = {dsn = "pg://app:ti%20ger@db.test/orders"; authorization = "OAuth lily"; auth = "ann:daisy";
		queue = "amqp://app:a@r0se5/b@mq"; password = 731946; token = a; use_token = "true"; region = europe}}`)
	got := set.Text("ti ger, lily, daisy, r0se5, 731946; a lilypad of app in db.test, true in europe")
	if want := "xxxxx, xxxxx, xxxxx, xxxxx, xxxxx; a lilypad of app in db.test, true in europe"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestEnvironment(t *testing.T) {
	for name, value := range map[string]string{
		"DB_PASS": "aster\n", "STRIPE_KEY": "b1rch", "SORT_KEY": "ivy_id", "DATABASE_URL": "pg://app:cedar@db", "YT_SECURE_VAULT_A": "daisy",
		"YT_SECURE_VAULT": "{B = elder}", "LISTED": "fennel", "PWD": "/garden", "REGION": "heath",
	} {
		t.Setenv(name, value)
	}
	set := learned(t, "{vanilla = {secret_env = [LISTED; UNSET]}}")
	set.LearnEnvironment()
	got := set.Text("aster b1rch cedar daisy elder fennel ivy_id /garden heath LISTED")
	if want := strings.Repeat("xxxxx ", 6) + "ivy_id /garden heath LISTED"; got != want {
		t.Errorf("got %s", got)
	}
}
