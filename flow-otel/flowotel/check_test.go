package flowotel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-otel/flowotel"
)

func TestCheckOfALaunch(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "this machine's, which a job would not have")
	for want, env := range map[string]map[string]string{
		"<nil>":                       {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost:4318"},
		"ENDPOINT must be a URL":      {"OTEL_EXPORTER_OTLP_ENDPOINT": "localhost:4318"},
		"take http/protobuf or grpc":  {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"},
		"takes otlp, console or none": {"OTEL_TRACES_EXPORTER": "zipkin"},
	} {
		if got := fmt.Sprint(flowotel.Module().(driver.Module).Check(driver.Launch{Env: env}).EnvErr); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", env, got, want)
		}
	}
}
