package host_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

type login struct{ User, Password string }

type lazy string

func (l lazy) LogValue() slog.Value { return slog.StringValue(string(l)) }

func TestLogHasNoSecret(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", "hunter2")
	var log bytes.Buffer
	for _, c := range []struct {
		handler slog.Handler
		kept    []string
	}{
		{slog.NewTextHandler(&log, &slog.HandlerOptions{AddSource: true}), []string{"g.tokens=4096", `g.plain="[1 2]"`, "g.broken=<nil>", "log_test.go"}},
		{slog.NewJSONHandler(&log, nil), []string{`"tokens":4096`, `"plain":[1,2]`, "ann"}},
	} {
		log.Reset()
		s, err := host.Start(t.Context(), nil, driver.Process{Logger: slog.New(c.handler)}, monitor.NewMetrics(monitor.Options{}))
		if err != nil {
			t.Fatal(err)
		}
		s.ForJob("count", "1").Logger().With("early", "hunter2").WithGroup("g").Info("sent hunter2",
			"api_key", "unheard", "password", 987654, "secrets", []string{"unheard"}, "error", errors.New("bad hunter2"),
			"url", &url.URL{Scheme: "pg", Host: "db", User: url.UserPassword("ann", "unheard")},
			"header", http.Header{"Cookie": {"unheard"}}, "body", []byte("hunter2"), "lazy", lazy("hunter2"),
			"login", login{"ann", "an unheard one"}, "nested", struct{ To *login }{&login{"ann", "unheard"}},
			slog.Group("db", "password", "unheard"), slog.Group("credentials", "id", "unheard"), "hunter2", 1,
			"tokens", 4096, "plain", []int{1, 2}, "broken", (*url.URL)(nil))
		for _, secret := range []string{"hunter2", "unheard", "password=987654", ":987654", "aHVudGVyMg"} {
			if strings.Contains(log.String(), secret) {
				t.Errorf("%s is in %s", secret, &log)
			}
		}
		wantError(t, errors.New(log.String()), append(c.kept, "sent xxxxx")...)
	}
}
