package job

import (
	"context"

	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// capture saves a batch that has failed, unless the worker gave up on it. The batch still has its lease.
func (js *Jobs) capture(ctx context.Context, j *Job, request *wire.Request, cause error) {
	if cause == nil || givenUp(ctx) {
		return
	}
	path, err := js.Captures.Save(request, cause, j.describe)
	if err != nil {
		j.host.Logger().Warn("the failing batch is not captured", "error", err)
		return
	}
	j.host.Logger().Info("the failing batch is captured for flowdev replay", "file", path)
}

func (j *Job) describe() *capture.Batch {
	batch := &capture.Batch{
		Computation: capture.Unit{ID: j.computation, Spec: j.spec.Node, DynamicSpec: j.dynamicSpec, Uses: resource.ByAlias(j.references)},
		Resources:   j.lease.Describe(),
	}
	for _, s := range j.streams.listed {
		batch.Streams = append(batch.Streams, capture.Stream{Name: string(s.Name), ID: s.ID, Schema: s.Schema})
	}
	return batch
}
