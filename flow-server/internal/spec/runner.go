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
	p.AllowNull("proxy_role")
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
		key.UnknownKeyf(hint, "unknown key %q", key.Key)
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
	p.Allow(optionalMap, "node_config")
	p.Allow(place.Named("cluster", place.Text), "proxy_url_aliasing_rules")
	p.Allow(place.Duration, "wait_timeout")
	p.Allow(place.Uint64, "max_failed_job_count")
	p.Allow(place.Int, "max_stderr_count")
	p.Allow(place.Text, "solomon_resolver_tag")
	p.Allow(func(path *place.Place) { path.Require().Text("") }, "cache_path")
	p.Allow(optionalText, "network_project", "alias", "title", "runtime_cluster", "runtime_proxy_role")
	p.Allow(place.Anything, "acl")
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
	place.PositiveInt(count)
	p.AllowKeys(place.Keys{
		"port_count":                    place.Optional(place.Between(0, math.MaxUint16)),
		"memory_limit":                  place.Optional(place.PositiveSize),
		"cpu_limit":                     place.Optional(place.PositiveInt),
		"set_container_cpu_limit":       optionalFlag,
		"enable_rpc_proxy_in_job_proxy": optionalFlag,
		"local_files":                   place.Named("file", place.Text),
		"cypress_files":                 place.Named("file", place.Text),
		"layers":                        place.List,
		"docker_image":                  optionalText,
		"system_layer_path":             optionalText,
	})
	if reserved := p.At("local_files", "flow_libraries"); reserved.Node != nil {
		reserved.Errorf("the runner keeps the name flow_libraries for itself")
	}
	if environment := p.At("environment"); environment.Node != nil {
		environment.UnknownKeyf("", "a task has no environment; use the companion manager's entrypoint.env, or secret_env")
	}
	p.Finish()
}
