package flowhttp

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	plainKey  = "http_client_config"
	secureKey = "https_client_config"
	pollerKey = "http_poller_threads"

	maxReadBuffer = 64 << 20
)

type config struct {
	plain  clientConfig
	secure secureConfig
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
	c := config{defaultClientConfig(), secureConfig{clientConfig: defaultClientConfig()}}
	if len(data) == 0 {
		return c, nil
	}
	root, err := yson.Parse(data)
	if err != nil || root.Kind != yson.KindMap {
		return c, errors.New("the companion's config is not a YSON map")
	}
	r := configReader{root: root, logger: logger}
	pollers := 1
	r.decode(plainKey, &c.plain)
	r.decode(secureKey, &c.secure)
	r.decode(pollerKey, &pollers)
	r.check(plainKey, c.plain)
	r.check(secureKey, c.secure.clientConfig)
	r.require(pollers > 0, pollerKey, "must be positive")
	r.ignore(pollers > 1, pollerKey, "the Go runtime polls the network itself")
	if len(r.faults) > 0 {
		return c, errors.New(strings.Join(r.faults, "; "))
	}
	return c, nil
}

type configReader struct {
	root   *yson.Node
	logger *slog.Logger
	faults []string
}

func (r *configReader) decode(key string, dst any) {
	unknown, err := r.root.Get(key).Decode(dst)
	for _, u := range unknown {
		r.ignore(true, keyPath(key, u.Path), "the key is unknown")
	}
	r.refuse(key, err)
}

func (r *configReader) refuse(key string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			r.refuse(key, err)
		}
		return
	}
	if fault, ok := errors.AsType[*yson.DecodeError](err); ok {
		key, err = keyPath(key, fault.Path), fault.Err
	}
	if err != nil {
		r.faults = append(r.faults, key+": "+err.Error())
	}
}

func keyPath(key string, path []string) string {
	return strings.Join(append([]string{key}, path...), ".")
}

func (r *configReader) check(key string, c clientConfig) {
	r.require(c.ReadBufferSize > 0 && c.ReadBufferSize <= maxReadBuffer, key+".read_buffer_size", fmt.Sprintf("must be from 1 to %d", maxReadBuffer))
	r.require(c.MaxRedirects >= 0, key+".max_redirect_count", "must not be negative")
	r.require(c.MaxIdleConnections >= 0, key+".max_idle_connections", "must not be negative")

	const noReconnect = "Go leaves the retries of a connect to the kernel"
	dialer, usual := c.Dialer, defaultClientConfig().Dialer
	r.ignore(dialer.AggressiveReconnect, key+".dialer.enable_aggressive_reconnect", noReconnect)
	r.ignore(dialer.MinRTO != usual.MinRTO, key+".dialer.min_rto", noReconnect)
	r.ignore(dialer.MaxRTO != usual.MaxRTO, key+".dialer.max_rto", noReconnect)
	r.ignore(dialer.RTOScale != usual.RTOScale, key+".dialer.rto_scale", noReconnect)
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
