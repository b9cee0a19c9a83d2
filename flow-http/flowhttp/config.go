package flowhttp

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	plainKey  = "http_client_config"
	secureKey = "https_client_config"
	pollerKey = "http_poller_threads"

	maxReadBuffer = 64 << 20
)

type config struct {
	Plain   clientConfig `yson:"http_client_config"`
	Secure  secureConfig `yson:"https_client_config"`
	Pollers int          `yson:"http_poller_threads"`
}

type clientConfig struct {
	ReadBufferSize        int           `yson:"read_buffer_size"`
	MaxRedirects          int           `yson:"max_redirect_count"`
	MaxIdleConnections    int           `yson:"max_idle_connections"`
	ConnectionIdleTimeout time.Duration `yson:"connection_idle_timeout"`
	HeaderReadTimeout     time.Duration `yson:"header_read_timeout"`
	BodyReadIdleTimeout   time.Duration `yson:"body_read_idle_timeout"`
	WriteIdleTimeout      time.Duration `yson:"write_idle_timeout"`
	Dialer                dialerConfig  `yson:"dialer"`

	// net/http always does what these two ask for when true.
	IgnoreContinue   bool `yson:"ignore_continue_responses"`
	OmitQuestionMark bool `yson:"omit_question_mark_for_empty_query"`
}

type dialerConfig struct {
	ConnectTimeout time.Duration `yson:"connect_timeout"`
	NoDelay        bool          `yson:"enable_no_delay"`

	// The rest has no counterpart in Go.
	AggressiveReconnect bool          `yson:"enable_aggressive_reconnect"`
	MinRTO              time.Duration `yson:"min_rto"`
	MaxRTO              time.Duration `yson:"max_rto"`
	RTOScale            float64       `yson:"rto_scale"`
	AllowBypassTLS      bool          `yson:"allow_bypass_tls"`
}

type secureConfig struct {
	clientConfig
	AllowHTTP   bool        `yson:"allow_http"`
	Credentials credentials `yson:"credentials"`
}

func defaultClientConfig() clientConfig {
	return clientConfig{
		ReadBufferSize:        128 << 10,
		ConnectionIdleTimeout: 5 * time.Minute,
		HeaderReadTimeout:     30 * time.Second,
		BodyReadIdleTimeout:   5 * time.Minute,
		WriteIdleTimeout:      5 * time.Minute,
		Dialer: dialerConfig{
			ConnectTimeout: 15 * time.Second,
			NoDelay:        true,
			MinRTO:         100 * time.Millisecond,
			MaxRTO:         30 * time.Second,
			RTOScale:       2,
		},
	}
}

// parseConfig reads the companion's config and logs each setting that will have no effect. Neither
// its errors nor its log quote a value, since any of them may be a secret in the wrong place.
func parseConfig(data []byte, logger *slog.Logger) (config, error) {
	c := config{Plain: defaultClientConfig(), Secure: secureConfig{clientConfig: defaultClientConfig()}, Pollers: 1}
	if len(data) == 0 {
		return c, nil
	}
	root, err := yson.Parse(data)
	if err != nil || root.Kind != yson.KindMap {
		return c, errors.New("the companion's config is not a YSON map")
	}
	r := configReader{logger: logger}
	r.decode(root, &c)
	r.check(plainKey, c.Plain)
	r.check(secureKey, c.Secure.clientConfig)
	r.require(c.Pollers > 0, pollerKey, "must be positive")
	r.ignore(c.Pollers > 1, pollerKey, "the Go runtime polls the network itself")
	if len(r.faults) > 0 {
		return c, errors.New(strings.Join(r.faults, "; "))
	}
	return c, nil
}

// addDefaultPools obeys a derived spec. A worker always sends max_idle_connections, so 0 stands for not set.
func (c *config) addDefaultPools(variable string) error {
	size, err := strconv.Atoi(cmp.Or(variable, "0"))
	if err != nil || size < 0 {
		return errors.New(driver.PoolVariable + " must be a number of connections")
	}
	c.Plain.MaxIdleConnections = cmp.Or(c.Plain.MaxIdleConnections, size)
	c.Secure.MaxIdleConnections = cmp.Or(c.Secure.MaxIdleConnections, size)
	return nil
}

type configReader struct {
	logger *slog.Logger
	faults []string
}

func (r *configReader) decode(root *yson.Node, c *config) {
	unknown, err := root.Decode(c)
	for _, key := range unknown {
		// The other keys at the top belong to the companion itself.
		r.ignore(len(key.Path) > 1, strings.Join(key.Path, "."), "the key is unknown")
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			if fault, ok := errors.AsType[*yson.DecodeError](err); ok {
				r.faults = append(r.faults, strings.Join(fault.Path, ".")+": "+fault.Err.Error())
			}
		}
	}
}

func (r *configReader) check(key string, c clientConfig) {
	r.require(c.ReadBufferSize > 0 && c.ReadBufferSize <= maxReadBuffer, key+".read_buffer_size", fmt.Sprintf("must be from 1 to %d", maxReadBuffer))
	r.require(c.MaxRedirects >= 0, key+".max_redirect_count", "must not be negative")
	r.require(c.MaxIdleConnections >= 0, key+".max_idle_connections", "must not be negative")

	const noReconnect = "Go leaves the retries of a connect to the kernel"
	dialer, defaults := c.Dialer, defaultClientConfig().Dialer
	r.ignore(dialer.AggressiveReconnect, key+".dialer.enable_aggressive_reconnect", noReconnect)
	r.ignore(dialer.MinRTO != defaults.MinRTO, key+".dialer.min_rto", noReconnect)
	r.ignore(dialer.MaxRTO != defaults.MaxRTO, key+".dialer.max_rto", noReconnect)
	r.ignore(dialer.RTOScale != defaults.RTOScale, key+".dialer.rto_scale", noReconnect)
	r.ignore(dialer.AllowBypassTLS, key+".dialer.allow_bypass_tls", "set "+secureKey+".allow_http instead")
}

func (r *configReader) require(holds bool, key, rule string) {
	if !holds {
		r.faults = append(r.faults, key+" "+rule)
	}
}

func (r *configReader) ignore(isSet bool, key, reason string) {
	if isSet {
		r.logger.Warn("an HTTP client setting has no effect", "key", key, "reason", reason)
	}
}
