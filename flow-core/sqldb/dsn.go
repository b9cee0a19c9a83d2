package sqldb

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// The forms of data source name that a password can be put into. No error here quotes one.
var (
	// urlForm is postgres://app@db/shop.
	urlForm = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// keywordForm is PostgreSQL's host=db user=app.
	keywordForm = regexp.MustCompile(`^\s*\w+\s*=[^;]*$`)
	// mysqlForm is app@tcp(db)/shop. It matches up to the last @ before the address.
	mysqlForm = regexp.MustCompile(`^([^/(]+)@(\w*(\(.*\))?/.*)$`)

	userWithPassword = regexp.MustCompile(`^[^:@/=\s]*:[^@]+@`)
	passwordKey      = regexp.MustCompile(`(?i)(^|[\s;?&])(password|pwd)\s*=`)
)

// dataSourceName returns the name to connect with, the password included.
func (t *target) dataSourceName() (string, error) {
	fromEnv, err := secret.FromEnv("dsn_env", t.DSNEnv)
	if err != nil {
		return "", err
	}
	dsn := cmp.Or(t.DSN, fromEnv)
	if t.PasswordEnv == "" {
		return dsn, nil
	}
	password, err := secret.FromEnv("password_env", t.PasswordEnv)
	if err != nil {
		return "", err
	}
	if hasPassword(dsn) {
		return "", errors.New("the variable of dsn_env holds a password, so leave out password_env")
	}
	return withPassword(dsn, password)
}

func hasPassword(dsn string) bool {
	if passwordKey.MatchString(dsn) {
		return true
	}
	if parsed, err := url.Parse(dsn); err == nil && urlForm.MatchString(dsn) {
		password, _ := parsed.User.Password()
		return password != ""
	}
	return userWithPassword.MatchString(urlForm.ReplaceAllString(dsn, ""))
}

// withPassword quotes the password as the form needs, so that no character of it can change another setting.
func withPassword(dsn, password string) (string, error) {
	switch {
	case urlForm.MatchString(dsn):
		parsed, err := url.Parse(dsn)
		if err != nil || parsed.User.Username() == "" {
			return "", errors.New("with password_env, the dsn must be a valid URL that names its user, as postgres://app@db/shop does")
		}
		parsed.User = url.UserPassword(parsed.User.Username(), password)
		return parsed.String(), nil
	case keywordForm.MatchString(dsn):
		// It goes first, where a fault in the rest, such as an open quote, cannot make it a part of another value.
		return "password='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(password) + "' " + dsn, nil
	case mysqlForm.MatchString(dsn):
		parts := mysqlForm.FindStringSubmatch(dsn)
		return strings.TrimSuffix(parts[1], ":") + ":" + password + "@" + parts[2], nil
	}
	return "", errors.New("password_env needs a dsn like postgres://app@db/shop, like host=db user=app, or like app@tcp(db)/shop; " +
		"for another form, put all of it in a variable, and name that in dsn_env")
}
