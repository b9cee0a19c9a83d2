package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// DynamicSpec returns a copy of the dynamic_spec in force, to edit and pass to [Worker.Reconfigure].
func (w *Worker) DynamicSpec() *yson.Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dynamic.Clone()
}

// Reconfigure replaces the dynamic_spec, also during a run, and returns once the companion has it. After
// an error the pipeline goes on, and what was refused keeps its old settings.
func (w *Worker) Reconfigure(ctx context.Context, dynamicSpec *yson.Node) error {
	if dynamicSpec != nil && dynamicSpec.Kind != yson.KindEntity && dynamicSpec.Kind != yson.KindMap {
		return errors.New("dynamic_spec must be a map")
	}
	root := cloneMap(w.config.Root)
	root.Set("dynamic_spec", cloneMap(dynamicSpec))
	next := spec.FromNode(w.config.File, root)
	places := next.Places()
	w.check(next, places)
	refused := places.Root.Err()
	if refused != nil {
		return refused
	}
	err := w.do(ctx, func() error {
		w.refuseRandomChanges(next, places)
		filters := map[*computation]filter{}
		for _, c := range w.computations {
			filters[c] = c.planFilter(places, next.Dynamic[c.name])
		}
		refused = places.Root.Err()
		if refused == nil {
			refused = errors.Join(w.reconfigure(ctx, next, filters)...)
		}
		return nil
	})
	return errors.Join(refused, err)
}

func (w *Worker) reconfigure(ctx context.Context, next *spec.Config, filters map[*computation]filter) (refused []error) {
	accepted := next.Root.Get("dynamic_spec").Clone()
	keepOld := func(section, name string, err error) {
		refused = append(refused, publicError(err))
		accepted.MapAt(section).Set(name, cloneMap(w.dynamic.Get(section, name)))
	}
	var changed []*client.Resource
	for _, r := range w.resources {
		dynamic := resourceDynamicAsSent(next.Resources[r.ID])
		if w.client == nil || dynamic.Equal(r.DynamicSpec) {
			continue
		}
		if err := w.client.Reconfigure(ctx, r, dynamic); err != nil {
			keepOld("resources", r.ID, err)
			continue
		}
		changed = append(changed, r)
	}
	for _, c := range w.computations {
		stale := slices.ContainsFunc(client.Closure(c.resources), func(r *client.Resource) bool { return slices.Contains(changed, r) })
		old, dynamic := c.dynamic, next.Dynamic[c.name]
		if !stale && dynamicAsSent(old).Equal(dynamicAsSent(dynamic)) {
			continue
		}
		if err := w.updateJobs(ctx, c, dynamic); err != nil {
			keepOld("computations", c.name, c.blame(errors.Join(err, client.OnlyViolations(w.updateJobs(ctx, c, old)))))
			continue
		}
		c.filter = filters[c]
	}
	w.dynamic = accepted
	return refused
}

// updateJobs gives a computation's jobs a dynamic spec and the current resources.
func (w *Worker) updateJobs(ctx context.Context, c *computation, dynamic *spec.Dynamic) error {
	c.dynamic = dynamic
	if !c.spec.Class.IsSource() && dynamic.StartPartitions() != len(c.jobs) {
		for _, j := range c.jobs {
			if err := j.remove(ctx, w.client); err != nil {
				return err
			}
		}
		c.repartition()
	}
	for i, j := range c.jobs {
		var err error
		switch {
		case j.running:
			err = w.client.Persist(func() error { return j.put(ctx, w.client) })
		case i == 0 && c.spec.Class.IsCompanion():
			err = j.start(ctx, w.client)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
