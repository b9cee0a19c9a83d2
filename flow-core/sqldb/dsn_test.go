package sqldb

import (
	"strings"
	"testing"
)

func TestThePasswordIsQuotedForEachForm(t *testing.T) {
	t.Setenv("SHOP", `a b'\@/?`+"\n")
	for dsn, want := range map[string]string{
		"postgres://app@db:5432/shop?sslmode=require": "postgres://app:a%20b%27%5C%40%2F%3F@db:5432/shop?sslmode=require",
		"postgres://app@a:1,b:2/shop":                 "postgres://app:a%20b%27%5C%40%2F%3F@a:1,b:2/shop",
		"host=db user=app@corp":                       `password='a b\'\\@/?' host=db user=app@corp`,
		"app@corp@tcp(db:3306)/shop?tls=true":         `app@corp:a b'\@/?@tcp(db:3306)/shop?tls=true`,
		"app@unix(/run/db.sock)/shop":                 `app:a b'\@/?@unix(/run/db.sock)/shop`,
	} {
		if hasPassword(dsn) {
			t.Errorf("%s is taken to have a password", dsn)
		}
		got, err := (&target{DSN: dsn, PasswordEnv: "SHOP"}).dataSourceName()
		if got != want || err != nil {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestPasswordsAreFound(t *testing.T) {
	for _, dsn := range []string{
		"postgres://app:hunter2@db/shop", "postgres://app:hun/ter#2@db/shop", "postgres://app@db/shop?password=hunter2",
		"host=db password = hunter2", "app:hunter2@tcp(db)/shop", "server=db;Pwd=hunter2",
	} {
		t.Setenv("SHOP", dsn)
		_, err := (&target{DSNEnv: "SHOP", PasswordEnv: "SHOP"}).dataSourceName()
		if err == nil || !strings.Contains(err.Error(), "holds a password") {
			t.Errorf("%s: got %v", dsn, err)
		}
		if got, err := (&target{DSNEnv: "SHOP"}).dataSourceName(); got != dsn || err != nil {
			t.Errorf("got %s and %v, want %s", got, err, dsn)
		}
	}
}
