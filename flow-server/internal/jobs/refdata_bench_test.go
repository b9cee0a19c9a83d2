package jobs_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/jobs"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	planning "github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
)

// BenchmarkBatchWithReferenceData is the workload "resource", with reference data that each message reads.
func BenchmarkBatchWithReferenceData(b *testing.B) {
	class := refdata.Class("Greeter", func([]byte) (string, error) { return "g", nil })
	catalog := must(planning.NewCatalog(class, flow.Transform("c", func(job *flow.Job) error {
		greeting := refdata.Use[string](job, "g")
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			text, err := greeting.Get(ctx)
			if err != nil {
				return err
			}
			return echo(ctx, row{in.K, text}, out)
		})(job)
	})))
	services := must(host.Start(context.Background(), nil, driver.Process{Logger: slog.New(slog.DiscardHandler)}, monitor.NewMetrics(monitor.Options{})))
	store, request := resource.NewStore(catalog.ResourceClasses, services), initRequest("g", 0)
	request.Argument = bytes.Replace(request.Argument, []byte("Greeter"), []byte(`Greeter;file="refdata_bench_test.go"`), 1)
	store.Execute(context.Background(), request, nil)
	defer func() { _ = store.Close(context.Background()) }() // It fails only when its context ends.

	run := runner(b, jobs.NewTable(catalog, store, services, jobs.Options{}), rows(withGreeter, 1000, 1000)())
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/input")
}
