package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// chain returns a config of n transforms in a row, whose inputs are spelled with the given prefix.
func chain(n int, input string) []byte {
	var streams, computations, dynamic strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&streams, "stream%d={schema=[USER]};\n", i)
		fmt.Fprintf(&dynamic, "step%d={max_rows_per_batch=10};\n", i)
		fmt.Fprintf(&computations, `step%[1]d={computation_class_name="C::TTransformCompanionComputation";group_by_schema=[HASH;USER];
			input_stream_ids=[%[2]s%[3]d];output_stream_ids=[stream%[1]d];timer_streams={t={}};
			external_state_managers={"/s"={parameters={path="//s%[1]d"}}};required_resource_ids={CompanionManager={}}};`, i, input, i-1)
	}
	return []byte(shorthand.Replace(`{spec={streams={stream0={schema=[USER]};` + streams.String() + `};
		resources={CompanionManager={resource_class_name="C::TCompanionManager"}};
		computations={read={computation_class_name="F::TSwiftPassthroughOrderedSourceComputation";output_stream_ids=[stream0];
		source_streams={r={source_class_name="F::TRandomSource"}}};` + computations.String() + `}};
		dynamic_spec={computations={` + dynamic.String() + `}}}`))
}

func BenchmarkCheck(b *testing.B) {
	for _, c := range []struct {
		name, input  string
		faultsOfEach int
	}{{"sound", "stream", 0}, {"misspelt", "straem", 1}} {
		for _, n := range []int{50, 500} {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				data := chain(n, c.input)
				b.ReportAllocs()
				for b.Loop() {
					config, err := spec.Parse("p", data)
					if err != nil {
						b.Fatal(err)
					}
					if findings := rules.Check(config, rules.Options{Local: true}); len(findings) != n*c.faultsOfEach {
						b.Fatal(findings)
					}
				}
			})
		}
	}
}
