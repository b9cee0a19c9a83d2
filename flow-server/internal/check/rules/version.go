package rules

import (
	"regexp"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkFlowVersion reports what the config uses and its version of Flow lacks.
func (c *checker) checkFlowVersion() {
	for p, computation := range c.computations() {
		c.checkComputationVersion(p, computation)
	}
	for entry, r := range place.Each(c.places.Static.At("resources"), "resource", c.Resources) {
		if providers := entry.At("file_providers"); r.Class == spec.CompanionResource && providers.HasContent() && c.lacks(spec.Revisions, providers) {
			providers.Warnf("Flow %v sends a companion no revisions, so the resource would never get these files", c.FlowVersion)
		}
	}
	c.checkVanillaVersion(c.places.Root.At("vanilla"))
}

func (c *checker) checkComputationVersion(p *place.Place, computation *spec.Computation) {
	_, dynamic := c.places.Entry("computation", p.Key)
	c.warnOfNewerKeys(p.At("parameters"), "key_count_partitioning")
	c.warnOfNewerKeys(dynamic.At("parameters"),
		"key_count_partitioning", "throughput_warmup_period", "throughput_max_exploration_factor")
	for entry := range place.Each(p.At("source_streams"), "source", computation.Sources) {
		c.warnOfNewerKeys(entry.At("parameters"), "idle_watermark_delay")
		if column := entry.At("parameters", "write_time_column"); c.lacks(spec.KeysAfterAugust, column) {
			column.Errorf("Flow %v does not know write_time_column, so no row would have that column", c.FlowVersion)
		}
	}
	for entry, sink := range place.Each(p.At("sinks"), "sink", computation.Sinks) {
		if class := entry.At("sink_class_name"); sink.Class == spec.AsyncTableSink && c.lacks(spec.AsyncTableSinks, class) {
			class.Errorf("Flow %v has no asynchronous table sink; use %q", c.FlowVersion, spec.SyncTableSink)
		}
	}
}

func (c *checker) checkVanillaVersion(vanilla *place.Place) {
	for _, key := range spec.HTTPClientKeys() {
		if at := vanilla.At("node_config", "companion", key); c.lacks(spec.HTTPClientConfigs, at) {
			at.Warnf("Flow %v does not pass %s on to the companion", c.FlowVersion, key)
		}
	}
	vanilla = vanilla.ForCluster()
	c.warnOfNewerKeys(vanilla, "acl")
	for _, task := range []*place.Place{vanilla.At("worker"), vanilla.At("controller")} {
		c.warnOfNewerKeys(task, "enable_rpc_proxy_in_job_proxy")
		c.checkImage(task.At("docker_image"))
	}
}

// checkAsyncRouting is for an asynchronous queue sink that chooses tablets. What the release makes of that is unknown.
func (c *checker) checkAsyncRouting(parameters *place.Place) {
	switch c.FlowVersion {
	case spec.FlowAugust2026:
		parameters.Errorf("Flow %v does not let an asynchronous queue sink choose tablets", c.FlowVersion)
	case spec.Flow030:
		parameters.ForCluster().Warnf("only the newest builds of Flow let an asynchronous queue sink choose tablets; earlier ones refuse the spec")
	case spec.FlowMain:
	}
}

// releaseImage matches the official images, and captures the release.
var releaseImage = regexp.MustCompile(`ytsaurus/flow(?:-java|-python)?:(\d+\.\d+\.\d+)(?:-relwithdebinfo)?$`)

// checkImage warns where a config counts on more than the release in its image has.
func (c *checker) checkImage(image *place.Place) {
	if image.Node == nil {
		return
	}
	match := releaseImage.FindStringSubmatch(image.Node.Text)
	if match == nil {
		return
	}
	if release, err := spec.ParseFlowVersion(match[1]); err == nil && release < c.FlowVersion {
		image.Warnf("the image is that of Flow %v, but %s is %q; local runs may use what the cluster lacks", release, spec.FlowVersionKey, c.FlowVersion)
	}
}

// lacks reports whether something is given at a place that needs a feature of a later version.
func (c *checker) lacks(feature spec.Feature, at *place.Place) bool {
	return at.Node != nil && !c.FlowVersion.Has(feature)
}

func (c *checker) warnOfNewerKeys(p *place.Place, keys ...string) {
	for _, key := range keys {
		if at := p.At(key); c.lacks(spec.KeysAfterAugust, at) {
			at.Warnf("Flow %v does not know %s", c.FlowVersion, key)
		}
	}
}
