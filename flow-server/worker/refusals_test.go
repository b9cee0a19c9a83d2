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

func TestExpressionIsRefusedBesideABrokenRule(t *testing.T) {
	_, err := pipeline{
		computations: `c={$COPY;$KEYED;$IO;max_local_message_byte_size=1}`,
		dynamic:      `computations={c={skip_if_expression="lower(k) = 'a'"}}`,
	}.build()
	fails(t, err, "max_local_message_byte_size", "does not evaluate the function lower")
}

func TestMissingSchemaHidesNoOtherRefusal(t *testing.T) {
	_, err := pipeline{
		computations: fmt.Sprintf(`c={$COPY;$KEYED;$IO;external_state_joiners={"/j"={parameters={path="//j"}}};
			sinks={put={sink_class_name=%q;input_stream_ids=[out];parameters={column_filter=[k]}}}}`, spec.SyncTableSink),
		options: worker.Options{Tables: map[string]*public.Schema{"c/put": schema(`[{name=k;type=string;sort_order=ascending};{name=n;type=int64}]`)}},
	}.build()
	fails(t, err, `table "c/j" needs a schema`, "an insert needs at least one other")
}
