package spec

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// Class is the full name of a computation's class.
type Class string

// The computation classes of a stock flow_server. The first four run their code in a companion.
const (
	Transform       Class = "NYT::NFlow::NCompanion::TTransformCompanionComputation"
	SwiftMap        Class = "NYT::NFlow::NCompanion::TSwiftMapCompanionComputation"
	SwiftSource     Class = "NYT::NFlow::NCompanion::TSwiftOrderedSourceCompanionComputation"
	TransformSource Class = "NYT::NFlow::NCompanion::TTransformOrderedSourceCompanionComputation"

	Passthrough            Class = "NYT::NFlow::TPassthroughComputation"
	SwiftPassthrough       Class = "NYT::NFlow::TSwiftPassthroughComputation"
	SwiftPassthroughSource Class = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation"
)

// The connector, state and resource classes of a stock flow_server.
const (
	QueueSource       = "NYT::NFlow::TQueueSource"
	RandomSource      = "NYT::NFlow::TRandomSource"
	StaticTableSource = "NYT::NFlow::NStaticTableConnector::TSource"

	SyncQueueSink  = "NYT::NFlow::TSyncQueueSink"
	AsyncQueueSink = "NYT::NFlow::TAsyncQueueSink"
	SyncTableSink  = "NYT::NFlow::NSortedDynamicTable::TSyncSink"
	AsyncTableSink = "NYT::NFlow::NSortedDynamicTable::TAsyncSink"

	SimpleManager = "NYT::NFlow::TSimpleExternalStateManager"
	SimpleJoiner  = "NYT::NFlow::TSimpleExternalStateJoiner"
	VisitorJoiner = "NYT::NFlow::TStaticTableKeyVisitorJoiner"

	CompanionManager     = "NYT::NFlow::NCompanion::TCompanionManager"
	JavaCompanionManager = "NYT::NFlow::NCompanion::TJavaCompanionManager"
	CompanionResource    = "NYT::NFlow::NCompanion::TCompanionResource"
)

// staticTableSourceV2 is another name of [StaticTableSource], and is read as that.
const staticTableSourceV2 = "NYT::NFlow::NStaticTableConnectorV2::TSource"

// ManagerAlias is the id or alias under which computations and resources must require the companion manager.
const ManagerAlias = "CompanionManager"

// ShippedCompanion is the name under which the launcher ships its own binary.
const ShippedCompanion = "go_companion"

// IsCompanion reports whether the computation's code runs in a companion.
func (c Class) IsCompanion() bool {
	return c == Transform || c == SwiftMap || c == SwiftSource || c == TransformSource
}

// IsPassthrough reports whether the worker copies the messages itself.
func (c Class) IsPassthrough() bool {
	return c == Passthrough || c == SwiftPassthrough || c == SwiftPassthroughSource
}

// IsStock reports whether a stock flow_server has the class.
func (c Class) IsStock() bool { return c.IsCompanion() || c.IsPassthrough() }

// IsSwift reports whether outputs are recomputed after a restart instead of stored.
func (c Class) IsSwift() bool {
	return c == SwiftMap || c == SwiftSource || c == SwiftPassthrough || c == SwiftPassthroughSource
}

// IsSource reports whether the computation reads a source instead of input streams.
func (c Class) IsSource() bool {
	return c == SwiftSource || c == TransformSource || c == SwiftPassthroughSource
}

// Parameters lists the keys of a computation's static parameters that the worker reads for the class.
func (c Class) Parameters() []string {
	keys := order.Keys(parameterTuning)
	if c.IsCompanion() {
		keys = append(keys, "function_ids")
	}
	if c.IsCompanion() && !c.IsSwift() {
		keys = append(keys, "internal_states")
	}
	switch {
	case c.IsSource():
		return keys
	case c.IsSwift():
		return append(keys, "allow_batching_with_relaxed_guarantees")
	}
	return append(keys, "processing_mode")
}

// WorkerParameters lists the keys of a computation's static parameters that are the worker's own in some class.
func WorkerParameters() []string { return slices.Concat(Transform.Parameters(), SwiftMap.Parameters()) }

// WorkerDynamicParameters lists the keys of a computation's dynamic parameters that are the worker's own.
func WorkerDynamicParameters() []string { return order.Keys(partitionTuning) }
