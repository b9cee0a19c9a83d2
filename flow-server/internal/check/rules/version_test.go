package rules_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
)

func TestWhatAugustLacks(t *testing.T) {
	for patch, want := range map[string]string{
		"": "",
		inSource("parameters={write_time_column=written}"):                                                                      "Flow 2026-08 does not know write_time_column",
		inDyn("parameters={throughput_warmup_period=1000}"):                                                                     "warning: Flow 2026-08 does not know throughput_warmup_period",
		inSink(`sink_class_name="F::NSortedDynamicTable::TAsyncSink";parameters={queue_path=DROP;table_path="<cluster=c>//t"}`): "no asynchronous table sink",
		inRates("file_providers={f={}}"):                                                                                        "warning: no revisions",
		"vanilla={pool=p;worker={count=1};node_config={companion={http_client_config={}}}}":                                     "warning: does not pass http_client_config on",
	} {
		expectFindings(t, rules.Check(patched(t, `flow_version="2026-08";`+patch), rules.Options{}), want)
		expectFindings(t, rules.Check(patched(t, patch), rules.Options{}), "")
	}
}

func TestAsyncSinkChoosesTablets(t *testing.T) {
	sink := inSink(`sink_class_name="F::TAsyncQueueSink";parameters={queue_path="<cluster=c>//q";producer_path="<cluster=c>//p";tablet_index_expression="0"}`)
	for version, want := range map[string]string{"2026-08": "choose tablets", "0.3.0": "warning: choose tablets", "main": ""} {
		expectFindings(t, rules.Check(patched(t, `flow_version="`+version+`";`+sink), rules.Options{}), want)
	}
}

func TestFlowVersionKey(t *testing.T) {
	const image = `vanilla={pool=p;worker={count=1;docker_image="ghcr.io/ytsaurus/flow:0.3.0"}}`
	for patch, want := range map[string]string{
		`flow_version="v0.3.0"`:         `must be one of 2026-08, 0.3.0, main, not "v0.3.0"`,
		`flow_version=0.3`:              "flow_version",
		`flow_version=main;` + image:    "warning: the image is that of Flow 0.3.0",
		`flow_version="0.3.0";` + image: "",
	} {
		expectFindings(t, rules.Check(patched(t, patch), rules.Options{}), want)
	}
}
