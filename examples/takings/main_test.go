package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/takings/takings"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", takings.Pipeline) }

func TestREADMEQuotesTheConfig(t *testing.T) {
	config, err := os.ReadFile("pipeline.yson")
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile("../../README.md")
	if err != nil || !strings.Contains(string(text), "```yson\n"+string(config)+"```") {
		t.Errorf("the README lacks the config (%v)", err)
	}
}

func TestAnHourIsSummedInEuros(t *testing.T) {
	type letter struct {
		Error string `yson:"error"`
	}
	nine := time.Date(2025, 3, 1, 9, 0, 0, 0, time.UTC)
	p := flowtest.New(t, "pipeline.yson", takings.Pipeline)
	flowtest.Push(p, "payments",
		takings.Payment{Shop: "bakery", At: nine, Cents: 450, Currency: "EUR"},
		takings.Payment{Shop: "bakery", At: nine.Add(time.Minute), Cents: 100, Currency: "XXX"},
		takings.Payment{Shop: "bakery", At: nine.Add(40 * time.Minute), Cents: 800, Currency: "USD"},
		takings.Payment{Shop: "bakery", At: nine.Add(62 * time.Minute), Cents: 300, Currency: "EUR"},
	)
	flowtest.Expect(p, "hours", takings.Hour{Shop: "bakery", Start: nine, Cents: 1150})
	flowtest.Expect(p, "dead_letters", letter{`no rate for "XXX"`})
}
