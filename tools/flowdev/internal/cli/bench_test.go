package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// BenchmarkRun counts words end to end, with the build, the check and the companion's start.
func BenchmarkRun(b *testing.B) {
	for _, size := range []int{2 << 20, 20 << 20} {
		text := strings.ToValidUTF8(goSources(b, 2<<20), "")
		text = strings.Repeat(text, size/(2<<20))
		for _, format := range []string{"txt", "jsonl", "yson"} {
			b.Run(fmt.Sprintf("%s/%dMiB", format, size>>20), func(b *testing.B) {
				args := []string{"run", wordcount, "--input", tempFile(b, "lines."+format, spell(b, text, format))}
				flowdevTo(b, io.Discard, "check", wordcount).ends(0) // The first build links.
				for b.Loop() {
					flowdevTo(b, io.Discard, args...).ends(0)
				}
				b.ReportMetric(float64(len(strings.Fields(text))*b.N)/b.Elapsed().Seconds(), "words/s")
			})
		}
	}
}

func spell(b *testing.B, text, format string) string {
	if format == "txt" {
		return text
	}
	marshal, end := json.Marshal, "\n"
	if format == "yson" {
		marshal, end = yson.Marshal, ";\n"
	}
	var rows strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		row, err := marshal(map[string]string{"text": line})
		check(b, err)
		rows.WriteString(string(row) + end)
	}
	return rows.String()
}

// BenchmarkCheck checks a chain of computations.
func BenchmarkCheck(b *testing.B) {
	for _, count := range []int{50, 500} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			var computations, streams strings.Builder
			previous := "words"
			for i := range count {
				fmt.Fprintf(&computations, `c%d = {computation_class_name = %q; input_stream_ids = [%s]; output_stream_ids = [s%[1]d];
					group_by_schema = [{name = hash; type = uint64; required = %%true; expression = "farm_hash(word)"}; {name = word; type = string}];
					required_resource_ids = {CompanionManager = {worker = %%true; controller = %%false}}};`, i, "NYT::NFlow::NCompanion::TTransformCompanionComputation", previous)
				previous = "s" + strconv.Itoa(i)
				fmt.Fprintf(&streams, "%s = {schema = [{name = word; type = string}]};\n", previous)
			}
			config := strings.NewReplacer("computations = {", "computations = {"+computations.String(), " streams = {", " streams = {"+streams.String()).
				Replace(contents(b, full, "pipeline.yson"))
			path := tempFile(b, "pipeline.yson", config)
			for b.Loop() {
				flowdev(b, "check", "--config", path).ends(0)
			}
		})
	}
}
