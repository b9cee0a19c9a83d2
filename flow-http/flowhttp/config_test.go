package flowhttp_test

import (
	"strings"
	"testing"
)

const secret = "hunter2"

func wantRefusal(t *testing.T, config, want string) {
	t.Helper()
	_, log, err := tryStart(t, config)
	if err == nil {
		t.Errorf("%s: started, want %q", config, want)
		return
	}
	if text := err.Error(); !strings.Contains(text, want) || strings.Contains(text, "\n") || strings.Contains(text+log, secret) {
		t.Errorf("%s: got %q, want one line with %q and no secret", config, text, want)
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	for config, want := range map[string]string{
		`{a=hunter2 hunter2}`:          "not a YSON map",
		`[hunter2]`:                    "not a YSON map",
		`{http_poller_threads=0}`:      "http_poller_threads must be positive",
		`{http_client_config=hunter2}`: "http_client_config: expected a map",
		`{http_client_config={header_read_timeout=hunter2}}`:                  "http_client_config.header_read_timeout: expected a duration",
		`{http_client_config={write_idle_timeout=-1}}`:                        "http_client_config.write_idle_timeout: expected a duration",
		`{http_client_config={read_buffer_size=1000000000000}}`:               "read_buffer_size must be from 1 to",
		`{https_client_config={max_idle_connections=-1}}`:                     "https_client_config.max_idle_connections must not",
		`{https_client_config={credentials={ca=hunter2}}}`:                    "https_client_config.credentials.ca: expected a map",
		`{http_client_config={max_redirect_count=-1};http_poller_threads=-1}`: "must not be negative; http_poller_threads",
	} {
		wantRefusal(t, config, want)
	}
}

func TestSettingsWithoutEffectAreLogged(t *testing.T) {
	_, log, err := tryStart(t, `{http_poller_threads=4;other=hunter2;http_client_config={allow_http=%true;max_idle_conections=hunter2};
		https_client_config={dialer={enable_aggressive_reconnect=%true;min_rto=1;max_rto=2;rto_scale=3;allow_bypass_tls=%true}}}`)
	if err != nil {
		t.Fatal(err)
	}
	keys := []string{
		"http_poller_threads", "http_client_config.allow_http", "http_client_config.max_idle_conections",
		"dialer.enable_aggressive_reconnect", "dialer.min_rto", "dialer.max_rto", "dialer.rto_scale", "dialer.allow_bypass_tls",
	}
	for _, key := range keys {
		if !strings.Contains(log, key+" ") {
			t.Errorf("%s is not reported", key)
		}
	}
	if strings.Count(log, "\n") != len(keys) || strings.Contains(log, secret) {
		t.Errorf("log:\n%s", log)
	}
}

const writtenOutDefaults = `read_buffer_size=131072;max_redirect_count=0;max_idle_connections=0;connection_idle_timeout=300000;
	header_read_timeout=30000;body_read_idle_timeout=300000;write_idle_timeout=300000;ignore_continue_responses=%false;
	omit_question_mark_for_empty_query=%false;dialer={connect_timeout=15000;enable_no_delay=%true;min_rto=100;max_rto=30000;
	rto_scale=2.;enable_aggressive_reconnect=%false;allow_bypass_tls=%false;};`

func TestWrittenOutDefaultsAreQuiet(t *testing.T) {
	_, log, err := tryStart(t, "{port=1;http_poller_threads=1;http_client_config={"+writtenOutDefaults+
		"};https_client_config={allow_http=%false;credentials=#;"+writtenOutDefaults+"}}")
	if err != nil || log != "" {
		t.Errorf("got %v and the log %q", err, log)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("{http_client_config={" + writtenOutDefaults + "}}")
	f.Add(`{https_client_config={credentials={ca={value="-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----"};ssl_configuration_commands=[{name=MinProtocol;value=None}]}}}`)
	f.Fuzz(func(t *testing.T, config string) {
		if strings.Contains(config, "file_name") {
			t.Skip("would read files")
		}
		if clients, _, err := tryStart(t, config); err == nil && (clients.HTTP == nil || clients.HTTPS == nil) {
			t.Error("started without clients")
		}
	})
}
