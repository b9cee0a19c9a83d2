package sqldb

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// target is the static parameters.
type target struct {
	Driver      string `yson:"driver"`
	DSN         string `yson:"dsn"`
	DSNEnv      string `yson:"dsn_env"`
	PasswordEnv string `yson:"password_env"`
}

func (t *target) Validate() error {
	switch linked := sql.Drivers(); {
	case !slices.Contains(linked, t.Driver):
		return fmt.Errorf("driver is %q, but the program links %q; name one of those, or import yours in main", t.Driver, linked)
	case (t.DSN == "") == (t.DSNEnv == ""):
		return errors.New("give either dsn or dsn_env")
	case hasPassword(t.DSN):
		return errors.New("the dsn holds a password, which every reader of the spec would see; take it out, and name its variable in password_env")
	case t.DSN != "" && t.PasswordEnv != "":
		_, err := withPassword(t.DSN, "")
		return err
	}
	return nil
}

func (t *target) LocalInputs() driver.LocalInputs {
	return driver.LocalInputs{Secrets: map[string]string{"dsn_env": t.DSNEnv, "password_env": t.PasswordEnv}}
}

// limits is the dynamic parameters.
type limits struct {
	MaxOpen        int           `yson:"max_open"`
	MaxIdle        int           `yson:"max_idle"`
	MaxLifetime    time.Duration `yson:"max_lifetime"`
	MaxIdleTime    time.Duration `yson:"max_idle_time"`
	ConnectTimeout time.Duration `yson:"connect_timeout"`
}

// SetDefaults differs from database/sql, which opens connections without end and keeps only two.
func (l *limits) SetDefaults() {
	*l = limits{MaxOpen: 10, MaxIdle: math.MaxInt, MaxLifetime: 30 * time.Minute, MaxIdleTime: 5 * time.Minute, ConnectTimeout: 5 * time.Second}
}

func (l *limits) Validate() error {
	switch {
	case l.MaxOpen <= 0:
		return errors.New("max_open must be positive")
	case l.ConnectTimeout <= 0:
		return errors.New("connect_timeout must be positive")
	case l.MaxIdle < 0 || l.MaxLifetime < 0 || l.MaxIdleTime < 0:
		return errors.New("max_idle, max_lifetime and max_idle_time must not be negative")
	}
	return nil
}
