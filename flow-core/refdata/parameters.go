package refdata

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// location is the static parameters of data from a file or a URL.
type location struct {
	File       string    `yson:"file"`
	URL        string    `yson:"url"`
	TokenEnv   string    `yson:"token_env"`
	MaxSize    yson.Size `yson:"max_size"`
	AllowEmpty bool      `yson:"allow_empty"`
}

func (l *location) SetDefaults() { l.MaxSize = 256 << 20 }

func (l *location) Validate() error {
	switch {
	case (l.File == "") == (l.URL == ""):
		return errors.New("give either file or url")
	case l.MaxSize <= 0:
		return errors.New("max_size must be positive")
	case strings.Contains(l.File, "://"):
		return errors.New("file is a path; give a URL as url")
	case l.File != "" && l.TokenEnv != "":
		return errors.New("token_env is only for a url")
	case l.File != "":
		return nil
	}
	parsed, err := url.Parse(l.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("url must be an http or https URL with a host")
	}
	return nil
}

func (l *location) LocalInputs() driver.LocalInputs {
	return driver.LocalInputs{Files: map[string]string{"file": l.File}, Secrets: map[string]string{"token_env": l.TokenEnv}}
}

// settings is the dynamic parameters.
type settings struct {
	Period  time.Duration `yson:"period"`
	Timeout time.Duration `yson:"timeout"`
	MaxAge  time.Duration `yson:"max_age"`
	// Version is never read. Any change of the dynamic parameters causes a refresh.
	Version *yson.Node `yson:"version"`
}

func (s *settings) SetDefaults() {
	s.Period = time.Minute
	s.Timeout = 30 * time.Second
}

func (s *settings) Validate() error {
	switch {
	case s.Period <= 0:
		return errors.New("period must be positive")
	case s.Timeout <= 0:
		return errors.New("timeout must be positive")
	case s.MaxAge != 0 && s.MaxAge <= s.Period:
		return fmt.Errorf("max_age is %v, and must be longer than the period of %v, or batches would fail between refreshes", s.MaxAge, s.Period)
	}
	return nil
}
