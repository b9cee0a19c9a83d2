package spec

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// readRunner reads what surrounds the two specs. Only a cluster needs it.
func (c *Config) readRunner(p *place.Place) {
	c.ClusterURL = p.At("cluster_url").ForCluster().Require().Text("")
	c.Cluster = c.clusterName()
	c.Path = readRequiredPath(p.At("path").ForCluster()).Name
	if role := p.At("proxy_role").ForCluster(); role.Text("") == "" && p.Node.Get(role.Key) == nil {
		role.Errorf(`proxy_role is missing; write "default", or # for none`)
	}
	p.At("set_flow_core_target").ForCluster().Flag(true)
	c.Vanilla = readVanilla(p.At("vanilla").ForCluster())

	// These configure the runner's own process. It has more settings than we can list, so only a near miss is sure to be unknown.
	p.Allow(place.Anything, "logging", "jaeger", "address_resolver", "clients_cache", "clients_cache_factory", "solomon_registry",
		"tcmalloc", "direct_controller_commands")
	for key, hint := range p.UnknownKeys() {
		if !p.IsNearMiss(key.Key) {
			key.Ignored = finding.Warning
		}
		key.Unknownf(hint, "unknown key %q", key.Key)
	}
}

// Address returns cluster_url without its proxy role.
func (c *Config) Address() string {
	address := c.ClusterURL
	if slash := strings.LastIndexByte(address, '/'); slash > 0 && address[slash-1] != '/' {
		return address[:slash]
	}
	return address
}

// clusterName is the name that the aliasing rules give to cluster_url, or else its address.
func (c *Config) clusterName() string {
	address := c.Address()
	rules := cmp.Or(c.Root.Get("vanilla", "proxy_url_aliasing_rules"), &yson.Node{}).Pairs
	if i := slices.IndexFunc(rules, func(rule yson.Pair) bool { return rule.Value.Text == address }); i >= 0 {
		return rules[i].Key
	}
	// A URL that jobs cannot reach differs from the one in its rule.
	if len(rules) == 1 && strings.ContainsAny(address, ".:") {
		return rules[0].Key
	}
	return address
}

func readVanilla(p *place.Place) (enabled bool) {
	if p.Map() == nil {
		return false
	}
	defer p.Finish()
	p.At("pool").Require().Text("")
	readTask(p.At("worker").Require())
	readTask(p.At("controller"))
	p.Allow(place.List, "secret_env")
	p.Allow(place.Map, "node_config", "proxy_url_aliasing_rules")
	p.Allow(place.Duration, "wait_timeout")
	p.Allow(place.Int, "max_failed_job_count", "max_stderr_count")
	p.Allow(place.Text, "network_project", "alias", "title", "runtime_cluster", "runtime_proxy_role", "cache_path", "solomon_resolver_tag")
	return p.At("enable").Flag(false)
}

func readTask(p *place.Place) {
	if p.Map() == nil {
		return
	}
	count := p.At("count")
	if count.Node == nil {
		count.Errorf("count is missing in vanilla.%s", p.Key)
	}
	place.Positive(count, 1)
	place.Within(p.At("port_count"), 0, 0, math.MaxUint16)
	p.Allow(place.Size, "memory_limit")
	p.Allow(place.Float, "cpu_limit")
	p.Allow(place.Flag, "set_container_cpu_limit")
	p.Allow(readFiles, "local_files", "cypress_files")
	p.Allow(place.List, "layers")
	p.Allow(place.Text, "docker_image", "system_layer_path")
	if environment := p.At("environment"); environment.Node != nil {
		environment.Ignoredf("a task has no environment; use the companion manager's entrypoint.env, or secret_env")
	}
	p.Finish()
}

func readFiles(p *place.Place) {
	place.MapOf(p, "file", func(file *place.Place) string { return file.Text("") })
}
