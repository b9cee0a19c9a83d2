package main

import (
	"os"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/examples/wordcount/wordcount"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", wordcount.Pipeline) }

func TestManualQuotesTheConfig(t *testing.T) {
	config, err := os.ReadFile("pipeline.yson")
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil || !strings.Contains(string(text), "```yson\n"+string(config)+"```") {
		t.Errorf("the tutorial lacks the config (%v)", err)
	}
}

func TestCountsAllButStopWords(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", wordcount.Pipeline)
	flowtest.Push(p, "lines", wordcount.Line{Text: "so a rose is a red rose"})
	flowtest.Expect(p, "totals",
		wordcount.Total{Word: "rose", Count: 1},
		wordcount.Total{Word: "red", Count: 1},
		wordcount.Total{Word: "rose", Count: 2},
	)
}

func TestStopWordsChangeWhileRunning(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", wordcount.Pipeline)
	flowtest.Push(p, "lines", wordcount.Line{Text: "so a red rose"})
	p.Reconfigure("stop_words", `{words = [red]}`)
	flowtest.Push(p, "lines", wordcount.Line{Text: "so a red rose"})
	flowtest.ExpectState(p, "seen", map[string]int64{"so": 1, "red": 1, "rose": 2})
}

func TestCountsSurviveChaos(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", wordcount.Pipeline, flowtest.Chaos(1))
	flowtest.SetState(p, "seen", map[string]int64{"red": 100})
	for range 20 {
		flowtest.Push(p, "lines", wordcount.Line{Text: "a rose is a"}, wordcount.Line{Text: "red\trose"})
	}
	flowtest.ExpectState(p, "seen", map[string]int64{"red": 120, "rose": 40})
}
