package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkDemands lets each resource that has limits judge the batches of its users.
func (c *checker) checkDemands() {
	for id, r := range order.ByKey(c.config.Resources) {
		class := c.classes[r.CompanionClass]
		if class == nil || class.Err != nil {
			continue
		}
		decoded := resource.DecodeDynamic(class, r.DynamicParameters)
		limits, ok := decoded.Value.(driver.DemandChecker)
		if !ok || decoded.Err != nil {
			continue
		}
		demand := c.demandOn(id)
		if demand.Calls == 0 || demand.Deadline == 0 {
			continue
		}
		if parameter, warning := checkDemand(limits, demand); warning != nil {
			_, dynamic := c.places.Entry("resource", id)
			dynamic.At("parameters", parameter).Warnf("%v", warning)
		}
	}
}

func checkDemand(limits driver.DemandChecker, demand driver.Demand) (parameter string, warning error) {
	defer host.Recover(&warning)
	return limits.CheckDemand(demand)
}

func (c *checker) demandOn(resourceID string) (demand driver.Demand) {
	workers := 1
	if c.config.Vanilla {
		_, _ = c.config.Root.Get("vanilla", "worker", "count").Decode(&workers) // Reading the config has reported a bad one.
	}
	workers = max(workers, 1)
	for id, planned := range order.ByKey(c.plans) {
		if !slices.ContainsFunc(planned.Uses, func(use plan.Use) bool { return planned.Resources[use.Reference].ID == resourceID }) {
			continue
		}
		computation, dynamic := c.config.Computations[id], c.config.Dynamic[id]
		jobs := 1 // A source has a job for each partition of its queue, and the config does not tell how many there are.
		if len(computation.Sources) == 0 {
			jobs = (min(dynamic.StartPartitions(), math.MaxInt32) + workers - 1) / workers
		}
		demand.Computations = append(demand.Computations, id)
		demand.Jobs += jobs
		demand.Calls += jobs * min(callsInBatch(planned, dynamic), math.MaxInt32)
		for required := range computation.Resources {
			if manager := c.config.Resources[required]; manager != nil && manager.Process != nil {
				demand.Deadline = manager.Process.Timeout
			}
		}
	}
	return demand
}

// callsInBatch returns how often a full batch of messages may call a handler.
func callsInBatch(planned *plan.Plan, dynamic *spec.Dynamic) int {
	calls := 1
	for _, in := range planned.Declared.Inputs {
		switch {
		case in.OnMessage != nil:
			return dynamic.MaxRows
		case in.OnKey != nil:
			calls = min(dynamic.MaxRows, cmp.Or(dynamic.MaxKeys, dynamic.MaxRows))
		}
	}
	return calls
}
