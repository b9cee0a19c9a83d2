package spec

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// processSettings are the top-level keys that configure the runner's own process.
var processSettings = []string{
	"logging", "jaeger", "address_resolver", "clients_cache", "clients_cache_factory", "solomon_registry", "tcmalloc",
	"direct_controller_commands",
}

// readRunner reads what surrounds the two specs.
func (c *Config) readRunner(p *place) {
	c.ClusterURL = p.required("cluster_url").text("")
	c.Path = p.requiredPath("path").Name
	if role := p.at("proxy_role"); role.text("") == "" && !p.has("proxy_role") {
		role.errorf(`proxy_role is missing; write "default", or # for none`)
	}
	p.at("set_flow_core_target").flag(true)
	c.Vanilla = readVanilla(p.block("vanilla"))

	// The process has more settings than we can list, so only a near miss is sure to be unknown.
	p.unknownKeys(processSettings, func(key *place, hint string) {
		if suggest.Nearest(key.key, slices.Concat(p.asked, processSettings)) == "" {
			key.ignored = finding.Warning
		}
		key.clusterOnly = false
		key.ignoredf("unknown key %q%s", key.key, hint)
	})
}

func readVanilla(p *place) (enabled bool) {
	if p.node == nil {
		return false
	}
	enabled = p.at("enable").flag(false)
	p.required("pool").text("")
	worker := p.required("worker")
	readTask(worker)
	readTask(p.at("controller"))
	p.at("secret_env").list()
	p.block("node_config")
	p.block("proxy_url_aliasing_rules")
	p.at("wait_timeout").duration(0)
	value(p.at("max_failed_job_count"), 0)
	value(p.at("max_stderr_count"), 0)
	for _, key := range []string{"network_project", "alias", "title", "runtime_cluster", "runtime_proxy_role", "cache_path", "solomon_resolver_tag"} {
		p.at(key).text("")
	}
	p.finish()
	return enabled
}

func readTask(p *place) {
	if !p.is(yson.KindMap, "a map") {
		return
	}
	count := p.at("count")
	if count.node == nil {
		count.errorf("count is missing in vanilla.%s", p.key)
	}
	positive(count, 1)
	within(p.at("port_count"), 0, 0, 1<<16-1)
	p.at("memory_limit").size(0)
	value(p.at("cpu_limit"), 0.0)
	p.at("set_container_cpu_limit").flag(false)
	for _, key := range []string{"local_files", "cypress_files"} {
		mapOf(p.at(key), "file", func(file *place) string { return file.text("") })
	}
	p.at("layers").list()
	p.at("docker_image").text("")
	p.at("system_layer_path").text("")
	if environment := p.at("environment"); environment.node != nil {
		environment.ignoredf("a task has no environment; use the companion manager's entrypoint.env, or secret_env")
	}
	p.finish()
}
