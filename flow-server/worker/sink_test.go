package worker_test

import (
	"fmt"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func aggregating(attribute string) pipeline {
	sink := fmt.Sprintf(`s={sink_class_name=%q;input_stream_ids=[out];parameters={aggregate_columns=[n]}}`, spec.SyncTableSink)
	tables := map[string]*public.Schema{"c/s": schema("[{name=k;type=string;sort_order=ascending};{name=n;type=int64;" + attribute + "}]")}
	return pipeline{computations: `c={$COPY;$KEYED;$IO;sinks={` + sink + `}}`, options: worker.Options{Tables: tables}}
}

func TestAggregateColumns(t *testing.T) {
	nothing := worker.Row{Data: row("a", table.Value{Type: table.ValueNull})}
	for function, want := range map[string]string{"sum": "[14]", "min": "[-2]", "max": "[7]", "first": "[5]"} {
		p := aggregating("aggregate=" + function)
		r := p.start(t, nil)
		r.send("in", nothing, event("a", 5), worker.Row{Data: row("a", -2)})
		p.options.Resume = must(r.Snapshot(t.Context()))
		r = p.start(t, nil)
		r.send("in", event("a", 7), event("a", 4), nothing)
		equal(t, dump(r.Table("c", "s")), `"a"=`+want)
	}
	_, err := aggregating("").build()
	fails(t, err, `sink "s"`, "aggregate = sum")
	_, err = aggregating("aggregate=xdelta").build()
	fails(t, err, "models only")
}

func TestIDsMustRiseAtAnAsynchronousSink(t *testing.T) {
	for _, c := range []struct {
		suffixes   [2]string // an empty one is a hash
		parameters string
		rises      bool
	}{
		{[2]string{"00", "01"}, "", true},
		{[2]string{"b", "a"}, "", false},
		{[2]string{"", ""}, "", false},
		{[2]string{"b", "a"}, "at_most_once_strategy={enabled=%true}", true},
	} {
		companion := &fake{handle: func(batch *call) {
			batch.each(func(id string, _ []byte, k string, _ int) {
				g := batch.emit(id, "out", row(k, 1), row(k, 2))
				for _, text := range c.suffixes {
					suffix := &pb.Suffix{Mode: byUser.Enum(), UserDefined: []byte(text)}
					if text == "" {
						suffix.Mode = byHash.Enum()
					}
					g.MessageIdSuffixes = append(g.MessageIdSuffixes, suffix)
				}
			})
		}}
		sink := fmt.Sprintf(`s={sink_class_name=%q;input_stream_ids=[out];parameters={%s}}`, spec.AsyncQueueSink, c.parameters)
		p := pipeline{computations: `c={$SWIFT_SOURCE;output_stream_ids=[out];source_streams={q={$QUEUE}};sinks={` + sink + `}}`}
		p.options = allSchemas()
		r := p.start(t, companion)
		if _, err := r.Run(t.Context(), input("q", event("a", 1), event("b", 2))); c.rises {
			r.ok(err)
		} else {
			fails(t, err, `sink "s" needs rising message ids`)
		}
	}
}
