package enrich

import (
	"context"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Plans is a resource: the discount of each plan, fetched once through the [Directory] that it
// depends on.
type Plans struct{ percentOff map[string]int64 }

// Load fetches the discounts. If it fails, Flow tries again on a new instance.
func (p *Plans) Load(ctx context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	directory, err := flow.Dependency[*Directory](rc, "directory")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	p.percentOff, err = directory.Discounts(ctx)
	return err
}

// Unload has nothing to close.
func (p *Plans) Unload(context.Context) error { return nil }

// Price returns what is due on a plan. An unknown plan pays in full.
func (p *Plans) Price(plan string, cents int64) int64 { return cents - cents*p.percentOff[plan]/100 }
