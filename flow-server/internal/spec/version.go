package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// FlowVersionKey is the key of a config that names the version of Flow on its cluster. It is the SDK's
// own, so the launcher keeps it from flow_server.
const FlowVersionKey = "flow_version"

// FlowVersion is a version of Flow that the check and the embedded worker know. A later one is greater,
// and the zero value is the latest release.
type FlowVersion int

const (
	// FlowAugust2026 is a build of the source of 22 August 2026, before the first release.
	FlowAugust2026 FlowVersion = iota - 1
	// Flow030 is the release 0.3.0.
	Flow030
	// FlowMain is a build of the source since the latest release.
	FlowMain
)

// FlowVersions returns the names of the versions, oldest first.
func FlowVersions() []string { return []string{"2026-08", "0.3.0", "main"} }

func (v FlowVersion) String() string { return FlowVersions()[v-FlowAugust2026] }

// ParseFlowVersion returns the version that has this name.
func ParseFlowVersion(name string) (FlowVersion, error) {
	known := FlowVersions()
	if i := slices.Index(known, name); i >= 0 {
		return FlowAugust2026 + FlowVersion(i), nil
	}
	return 0, fmt.Errorf("the Flow version must be one of %s, not %q%s", strings.Join(known, ", "), name, suggest.Hint(name, known))
}

// Feature is something that not every version has. Its value is the first version that may have it.
type Feature FlowVersion

// Has reports whether the version has a feature.
func (v FlowVersion) Has(f Feature) bool { return v >= FlowVersion(f) }

// The features, each with the first version that has it.
const (
	// WorkerClock, EpochNumbers, SystemWatermarks and PartitionIDs are fields of requests.
	WorkerClock      = Feature(FlowMain)
	EpochNumbers     = Feature(FlowMain)
	SystemWatermarks = Feature(FlowMain)
	PartitionIDs     = Feature(FlowMain)
	// SwiftWatermarks is that the batches of swift classes have watermarks.
	SwiftWatermarks = Feature(Flow030)
	// EmptyStates is that an external or joined state is sent even without items.
	EmptyStates = Feature(Flow030)
	// IDSuffixes is that a suffix which the companion chooses ends an output's id.
	IDSuffixes = Feature(Flow030)
	// DropsUndistributed is that an undistributed output is dropped outside sources too.
	DropsUndistributed = Feature(Flow030)
	// ProtoStates is external state that holds protobuf messages.
	ProtoStates = Feature(Flow030)
	// UndelayedClockTimers is that current_time timers ignore the delays of the streams that they watch.
	UndelayedClockTimers = Feature(Flow030)
	// OrderedByDefault is that out_of_orderness_bound defaults to 0, and not to a minute.
	OrderedByDefault = Feature(Flow030)
	// HTTPClientConfigs is that the node config's [HTTPClientKeys] reach the companion.
	HTTPClientConfigs = Feature(Flow030)
	// Revisions is that a companion resource gets the files of its file_providers.
	Revisions = Feature(Flow030)
	// AsyncTableSinks is the class [AsyncTableSink].
	AsyncTableSinks = Feature(Flow030)
	// KeysAfterAugust are the keys of a config that came after August 2026. Whether 0.3.0 knows each is unconfirmed.
	KeysAfterAugust = Feature(Flow030)
)

// HTTPClientKeys returns the keys of a companion's config that set up its shared clients.
func HTTPClientKeys() []string {
	return []string{"http_client_config", "https_client_config", "http_poller_threads"}
}

// SetFlowVersion makes a config's tree name a version, in place of any that it names.
func SetFlowVersion(root *yson.Node, v FlowVersion) {
	if root.Kind == yson.KindMap {
		root.Set(FlowVersionKey, &yson.Node{Kind: yson.KindString, Text: v.String(), Pos: root.Pos})
	}
}

// readFlowVersion also gives the computations, which have been read, the version and its defaults.
func (c *Config) readFlowVersion(p *place.Place) {
	version, err := ParseFlowVersion(p.Text(c.FlowVersion.String()))
	if err != nil {
		p.Refusef("%v", err)
	}
	c.FlowVersion = version
	for _, computation := range c.Computations {
		computation.FlowVersion = version
		bound := computation.Node.Get("watermark_strategy", "watermark_generator", "out_of_orderness_bound")
		if bound == nil && len(computation.Sources) > 0 && !version.Has(OrderedByDefault) {
			computation.Watermarks.OutOfOrderness = time.Minute
		}
	}
}
