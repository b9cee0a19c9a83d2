package httpservice

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/service"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// staticParameters say where the service is. No error quotes them, since one may be a secret in the wrong place.
type staticParameters struct {
	URL         string `yson:"url"`
	URLEnv      string `yson:"url_env"`
	TokenEnv    string `yson:"token_env"`
	TokenHeader string `yson:"token_header"`
	// TokenScheme is nil for the default, which depends on the header.
	TokenScheme *string `yson:"token_scheme"`
}

func (p *staticParameters) SetDefaults() { p.TokenHeader = authorization }

func (p *staticParameters) Validate() error {
	switch {
	case (p.URL == "") == (p.URLEnv == ""):
		return errors.New("a service needs either url, or url_env with the name of a variable that holds it")
	case !isHeaderName(p.TokenHeader):
		return errors.New("token_header must be the name of a header, such as X-Api-Key")
	case p.TokenScheme != nil && !isHeaderValue(*p.TokenScheme):
		return errors.New("token_scheme must be a word, such as OAuth")
	case p.TokenEnv == "" && (p.TokenScheme != nil || p.TokenHeader != authorization):
		return errors.New("token_header and token_scheme need token_env")
	case p.URL != "":
		_, err := parseBase(p.URL)
		return err
	}
	return nil
}

// LocalInputs lets the check see that a launch ships the variables, and the companion hide their values.
func (p *staticParameters) LocalInputs() driver.LocalInputs {
	return driver.LocalInputs{Secrets: map[string]string{"url_env": p.URLEnv, "token_env": p.TokenEnv}}
}

// dynamicParameters set the policies.
type dynamicParameters struct {
	Timeout          time.Duration `yson:"timeout"`
	MaxResponseBytes yson.Size     `yson:"max_response_bytes"`
	HealthPath       string        `yson:"health_path"`

	MaxAttempts int           `yson:"max_attempts"`
	MinBackoff  time.Duration `yson:"min_backoff"`
	MaxBackoff  time.Duration `yson:"max_backoff"`

	RateLimit float64 `yson:"rate_limit"`
	RateBurst int     `yson:"rate_burst"`

	BreakerFailures int           `yson:"breaker_failures"`
	BreakerPause    time.Duration `yson:"breaker_pause"`

	CacheTTL      time.Duration `yson:"cache_ttl"`
	MaxCacheBytes yson.Size     `yson:"max_cache_bytes"`
}

func (p *dynamicParameters) SetDefaults() {
	*p = dynamicParameters{
		Timeout:          2 * time.Second,
		MaxResponseBytes: 4 << 20,
		// One call that gives up fails a batch of a thousand, so it pays to try for long.
		MaxAttempts:     8,
		MinBackoff:      50 * time.Millisecond,
		MaxBackoff:      time.Second,
		BreakerFailures: 10,
		BreakerPause:    2 * time.Second,
		MaxCacheBytes:   32 << 20,
	}
}

const (
	maxResponseLimit = 1 << 30
	maxRateLimit     = 1e9
)

func (p *dynamicParameters) Validate() error {
	var faults []error
	require := func(holds bool, rule string) {
		if !holds {
			faults = append(faults, errors.New(rule))
		}
	}
	require(p.Timeout > 0, "timeout must be above 0")
	require(p.MaxResponseBytes > 0 && p.MaxResponseBytes <= maxResponseLimit, "max_response_bytes must be from 1 byte to 1 GiB")
	require(checkRequest(service.Request{Path: p.HealthPath}) == nil, "health_path must be a path below the url, such as health")
	require(p.MaxAttempts > 0, "max_attempts must be at least 1")
	require(p.MinBackoff > 0 && p.MinBackoff <= p.MaxBackoff, "min_backoff must be above 0, and at most max_backoff")
	require(p.RateLimit >= 0 && p.RateLimit <= maxRateLimit, "rate_limit must be from 0, for none, to a billion requests a second")
	require(p.RateBurst >= 0, "rate_burst must not be negative")
	require(p.BreakerFailures >= 0, "breaker_failures must not be negative; 0 turns the breaker off")
	require(p.BreakerPause > 0, "breaker_pause must be above 0")
	require(p.CacheTTL >= 0, "cache_ttl must not be negative; 0 turns the cache off")
	require(p.MaxCacheBytes > 0, "max_cache_bytes must be above 0")
	return errors.Join(faults...)
}

// burst is by default what the limit allows in a tenth of a second.
func (p *dynamicParameters) burst() int {
	if p.RateBurst > 0 {
		return p.RateBurst
	}
	return int(math.Ceil(p.RateLimit / 10))
}

var _ driver.DemandChecker = (*dynamicParameters)(nil)

// CheckDemand warns of a rate limit that keeps full batches from ever finishing.
func (p *dynamicParameters) CheckDemand(demand driver.Demand) (parameter string, warning error) {
	// Calls end before the deadline, the last answers take their time, and some requests are retries.
	const usable = 0.8
	allowed := math.Floor(float64(p.burst()) + p.RateLimit*demand.Deadline.Seconds()*usable)
	if p.RateLimit == 0 || float64(demand.Calls) <= allowed {
		return "", nil
	}
	return "rate_limit", fmt.Errorf("rate_limit %v safely allows %.0f requests within a batch's deadline of %v, but a worker's %d job(s) of %s "+
		"call their handlers %d times in full batches; with a request for each call they may never finish, so set max_rows_per_batch to at most %d, or raise the limit",
		p.RateLimit, allowed, demand.Deadline, demand.Jobs, strings.Join(demand.Computations, " and "), demand.Calls, max(1, int(allowed)/demand.Jobs))
}
