package jobs

import (
	"context"

	"github.com/flowgo/flowgo/flow-server/internal/batch"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// capture saves a batch that has failed, unless the worker gave up on it. The batch still has its lease.
func (t *Table) capture(ctx context.Context, j *job, request *wire.Request, cause error) {
	if cause == nil || t.Captures == nil || batch.GivenUp(ctx) {
		return
	}
	path, err := t.Captures.Save(request, cause, j.describe)
	if err != nil {
		j.plan.Host.Logger().Warn("the failing batch is not captured", "error", err)
		return
	}
	j.plan.Host.Logger().Info("the failing batch is captured for flowdev replay", "file", path)
}

func (j *job) describe() *capture.Batch {
	p := j.plan
	described := &capture.Batch{
		Computation: capture.Unit{ID: p.Computation, Spec: p.Spec.Node, DynamicSpec: p.DynamicSpec, Uses: resource.ByAlias(p.Resources)},
		Resources:   j.lease.Describe(),
	}
	for _, s := range j.streams.Listed {
		described.Streams = append(described.Streams, capture.Stream{Name: string(s.Name), ID: s.ID, Schema: s.Schema})
	}
	return described
}
