package secret_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// In these texts, what stands between « and » must be hidden, and all else must stay.
var shapes = []string{
	`postgres://app:«tiger»@db:5432/orders`,
	`mongodb://app:«tiger»@a:27017,b/orders`,
	`jdbc:postgresql://app:«tiger»@db/orders`,
	`redis://:«one»@a:1,redis://:«two»@b:1`,
	`amqp://app:«a/b#c?d%e^f=g»@queue/`,
	`amqp://app:«a@b/c»@queue/`,
	`amqp://app:«123/abc»@queue/`,
	`http://app:«123#abc»@api`,
	`http://app:«123456»@api/users/@ann`,
	`smtp://ann@example.org:«tiger»@mail`,
	`postgres://app:«tiger»@db/orders?user=ann&application=«a@b.org»`,
	`postgres://app:«tiger»@[::1]:5432/orders`,
	`open "postgres://app:«two words»@db/orders": refused`,
	`open "postgres://app:«a\"b»@db/orders": refused`,
	`https://«ghp_16C7e42F»@git.test/repo`,
	`https://«ghp_16C7e42F»@git.test:8443/repo`,
	`https://ann@example.org:«tiger»@git.test/repo`,
	`https://«ghp_16C7e42F»:@git.test/repo`,
	`parse "amqp://app:«tiger»": invalid port ":«tiger»" after host`,
	`app:«ti:g@er»@tcp(db:3306)/orders?parseTime=true`,
	`dial app:«tiger»@db.test:5432 failed`,
	`app:«tiger»@/orders`,
	`jdbc:oracle:thin:scott/«tiger»@//db:1521/orders`,
	`Get "https://api.test/v1?page=2&key=«tiger»&region=eu-west-1&x=«9fA3kk2»": EOF`,
	`Get "https://api.test/v1?«9fA3kk2»": EOF`,
	`Get "https://api.test/v1?token=": EOF`,
	`https://s3.test/a?X-Amz-Signature=«abcdef»&n=1`,
	`https://app.test/#access_token=«tiger»&state=1`,
	`host=db password=«tiger» user=app`,
	`host=db password='«two \' words»' user=app`,
	`Server=db;Password=«two words»;User=app`,
	`Server=db;PWD={«a;b»};User=app`,
	`{user = app; apiKey = "«tiger»"}`,
	`{"user":"app","client_secret": "«a\"b»","password":«123456»,"n":1}`,
	`body "{\"password\":\"«a\\\"b»\",\"n\":1}"`,
	`{User:app Password:«tiger»}`,
	`401 for Authorization: Bearer «plainword»`,
	`login failed, password: «Summer-2024»`,
	`{"url":"postgres:\/\/app:«Zx81kQpw7»@db.example\/x"}`,
	`stop_tokens=[order;with] base_token=USDT first_pass=parse`,
	`map[Accept:[*/*] Authorization:[«Bearer tiger»]]`,
	`Authorization: Basic «YXBwOnRpZ2Vy»`,
	`X-Api-Key: «9fA3kk2», sent twice`,
	`postgres://app:«a@b=c»@db/orders`,
	`http://app:«12/tiger»@api/v1`,
	`redis://«tiger»@cache:6379`,
	`password=«a;b&c» host=db`,
	`token=«tiger»&n=1`,
	`Server=db; Password=«two words»; User=app`,
	`https://api.test/?user[password]=«tiger»&user%5Btoken%5D=«tiger»`,
	`Cookie: «a=b; sid=tiger»`,
	"-----BEGIN EC PRIVATE KEY-----«\nMHcC\n»-----END EC PRIVATE KEY----- is bad",
	`run --db-password «9fA3kk2» --token=«tiger» -v`,

	`refresh token: connection refused`,
	`fetch token: oauth2: cannot fetch`,
	`read token: /etc/app/key: no such file`,
	`parameters: password: expected a string, found an int64`,
	`resource "credentials": load of class "Vault": EOF`,
	`max_tokens=4096 token_file=/etc/t use_token=true password= user=app bypass=always key=customer`,
	`dial tcp auth:8080: refused`,
	`http://auth:8080/users/@ann`,
	`http://[::1]:8080/@ann and ssh://git@host:22/repo`,
	`postgres://db:5432 is down, tell ops@example.org`,
	`registry://images.test:5000/app@sha256:12ab and app:1.2@sha256:12ab`,
	`mailto:ann@example.org`,
	`Bearer authentication failed: Bearer realm="api"`,
	`panic: oh [at shop.bill token.go:12 < auth.(*Client).Do auth.go:7]`,
}

func TestShapes(t *testing.T) {
	var none *secret.Set
	for _, marked := range shapes {
		text, want := strings.NewReplacer("«", "", "»", "").Replace(marked), ""
		for part := range strings.SplitSeq(marked, "»") {
			before, _, hidden := strings.Cut(part, "«")
			want += before
			if hidden {
				want += "xxxxx"
			}
		}
		if got := none.Text(text); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		if again := none.Text(want); again != want {
			t.Errorf("a second pass turns %s into %s", want, again)
		}
	}
}

func TestNames(t *testing.T) {
	var none *secret.Set
	for _, name := range strings.Fields("password PGPASSWORD dbPass db.pwd pass_phrase password2 token_v2 secret_key_base apiKey APIKey " +
		"x-api-key APIKEYS AWS_SECRET_ACCESS_KEY private_key_pem credentials_json Set-Cookie tokens sentry_dsn basic_auth") {
		if got := none.Named(name, "tiger"); got != "xxxxx" {
			t.Errorf("%s is %s", name, got)
		}
	}
	for _, name := range strings.Fields("key partition_key token_file tokenizer secret_name author bypass passes value v2 secret_env word") {
		if got := none.Named(name, "tiger"); got != "tiger" {
			t.Errorf("%s is %s", name, got)
		}
	}
}

func TestErrorKeepsItsCause(t *testing.T) {
	var none *secret.Set
	err := none.Error(fmt.Errorf("asking: %w", &url.Error{Op: "Get", URL: "http://api.test/?token=tiger", Err: io.EOF}))
	_, isURL := errors.AsType[*url.Error](err)
	if got := fmt.Sprintf("%+v", err); got != `asking: Get "http://api.test/?token=xxxxx": EOF` || !isURL || !errors.Is(err, io.EOF) {
		t.Errorf("got %s", got)
	}
	if none.Error(io.EOF) != io.EOF || none.Error(nil) != nil { //nolint:errorlint // The very same error must come back.
		t.Error("an error without a secret was wrapped")
	}
	if broken := (*url.Error)(nil); none.Error(broken) == nil {
		t.Error("an error whose method panics was lost")
	}
}

// Each text repeats the start of a shape that never ends. A scan that starts over at each repeat
// would outlast the timeout of go test.
func TestLongTextsAreScannedOnce(t *testing.T) {
	set := learned(t, `{password = "tiger-lily"}`)
	for _, unit := range []string{
		"a://b:", "a://b:c ", "a:b@", "@", "?a=", "?token=", "token:", "token: ", "token:1", "token: a:", "token: /", ";token=", `token="`, "token=[", `"token":`,
		"token= ", `\`, " ", "=", "Bearer ", "-token ", `invalid port ":`, "tiger-lil", "old_", "a",
		"PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----", "token=&", "token=1&", "token=true;", "?token=.", "token:.", "Cookie:a=", "a://b:c@?", "; Token=",
	} {
		text := strings.Repeat(unit, 2<<20/len(unit)) + "= tiger-lily"
		if strings.Contains(set.Text(text), "tiger-lily") {
			t.Errorf("%q hides the secret from the scan", unit)
		}
	}
}

func TestOrdinaryTextIsNotCopied(t *testing.T) {
	set := learned(t, `{password = "tiger-lily"}`)
	if n := testing.AllocsPerRun(100, func() { set.Named("order_id", "order 17: no price for tea at http://prices:80/v1") }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzText(f *testing.F) {
	for _, text := range shapes {
		f.Add(text, text)
	}
	set := learned(f, `{password = "tiger-lily"}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := set.Text(before + "tiger-lily" + after); strings.Contains(got, "tiger-lily") {
			t.Errorf("got %q", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	set := learned(b, `{password = "tiger-lily"}`)
	const text = `computation "bill": message "19dd21600:00" of stream "orders": Get "http://prices:80/v1?item=tea": connection refused`
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		set.Text(text)
	}
}
