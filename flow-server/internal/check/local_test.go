package check_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-server/internal/check"
)

func TestWhatALaunchWouldNotShipIsReported(t *testing.T) {
	code := flow.Bundle(flow.FromQueue[order]("orders"), flow.ToQueue("bills"), refdata.Class("Rules", refdata.JSON[int]),
		flow.Transform("bill", func(job *flow.Job) error {
			read[order](job, "orders")
			flow.NewOutput[cents](job, "bills")
			refdata.Use[int](job, "rules")
			return nil
		}))
	const config = `{cluster_url = c; path = "//p/pipeline";
		vanilla = {enable = %true; pool = p; worker = {count = 1}};
		spec = {resources = {rules = {parameters = {file = "./rules.json"}}}}}`
	absolute := []string{"./rules.json", "/etc/rules.json"}
	url := []string{`file = "./rules.json"`, `url = "https://r.example"; token_env = RULES`}
	for _, c := range []struct{ changes, want []string }{
		{nil, []string{`"./rules | would not ship "rules.json"; add vanilla.worker.local_files = {"rules.json" = "rules.json"}`}},
		{[]string{"count = 1", `count = 1; local_files = {"rules.json" = "prod.json"}`}, nil},
		{[]string{"count = 1", `count = 1; cypress_files = {"rules.json" = "//r"}`}, nil},
		{[]string{"count = 1", `count = 1; local_files = {r = "rules.json"}`}, []string{`"./rules | in the job it is "r"`}},
		{[]string{"count = 1", `count = 1; local_files = {"rule.json" = x}`}, []string{`"./rules | did you mean "rule.json"`}},
		{[]string{"worker = {count = 1", `controller = {count = 1; local_files = {"rules.json" = x}`}, []string{`"./rules | would not ship`}},
		{absolute, []string{`"/etc | warning: resource "rules": the launch would not ship`}},
		{append(absolute, "count = 1", "count = 1; docker_image = i"), nil},
		{
			[]string{"%true", "%false", "rules = {", `CompanionManager = {parameters = {entrypoint = {executable = "/c"}}}; rules = {`},
			[]string{`"./rules | warning: resource "rules": the launch would not ship "rules.json", since vanilla is not enabled`},
		},
		{url, []string{`RULES | warning: resource "rules": token_env names a variable that the launch would not pass on`}},
		{append(url, "pool = p", "pool = p; secret_env = [RULES]"), nil},
	} {
		text := edit(t, config, c.changes...)
		expect(t, text, check.Run(parse(t, text), check.Options{}, []flow.Component{code}), c.want...)
		expect(t, text, run(t, text, code))
	}
}
