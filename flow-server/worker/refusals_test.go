package worker_test

import (
	"fmt"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

func TestRefusalsComeTogether(t *testing.T) {
	sorted := schema(`[{name=k;type=string;sort_order=ascending};{name=n;type=int64}]`)
	_, err := pipeline{
		computations: fmt.Sprintf(`c={$COPY;$KEYED;$IO;sinks={
			mail={sink_class_name=Mail};
			put={sink_class_name=%[1]q;input_stream_ids=[out];parameters={column_filter=[k]}};
			erase={sink_class_name=%[1]q;input_stream_ids=[out];parameters={delete_rows=%%true}}}}`, spec.SyncTableSink),
		dynamic: `target_state=paused`,
		options: worker.Options{Tables: map[string]*public.Schema{"c/put": sorted, "c/erase": sorted}},
	}.build()
	fails(t, err, `the class "Mail"`, "target_state", "an insert needs at least one other", `delete_rows takes only the table's key columns, and not "n"`)
}
