package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// BenchmarkRead reads rows of five columns as a run does: once for their schema, and once for their values.
func BenchmarkRead(b *testing.B) {
	const json = `{"id":%d,"customer":"customer-%d","note":"%s","price":%d.25,"at":"2025-03-04T10:00:%02dZ"}` + "\n"
	for _, c := range []struct{ name, header, row, note string }{
		{"plain.jsonl", "", json, "a few words of text"},
		{"accents.jsonl", "", json, "a few words of café"},
		{"yt.jsonl", "", json, "a few words of Ñ\u008f"},
		{"rows.jsonl.gz", "", json, "a few words of text"},
		{"rows.yson", "", `{id=%d;customer="customer-%d";note="%s";price=%d.25;at="2025-03-04T10:00:%02dZ"};` + "\n", "a few words of text"},
		{"rows.dsv", "", "id=%d\tcustomer=customer-%d\tnote=%s\tprice=%d.25\tat=2025-03-04T10:00:%02dZ\n", "a few words of text"},
		{"rows.csv", "id,customer,note,price,at\n", "%d,customer-%d,%s,%d.25,2025-03-04T10:00:%02dZ\n", "a few words of text"},
		{"excel.csv", "id;customer;note;price;at\r\n", "%d;customer-%d;%s;%d,25;14.03.2025 10:00:%02d\r\n", "a few words of text"},
	} {
		for _, count := range []int{10_000, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", c.name, count), func(b *testing.B) {
				var text strings.Builder
				text.WriteString(c.header)
				for i := range count {
					fmt.Fprintf(&text, c.row, i, i%1000, c.note, i%500, i%60)
				}
				s := sample{name: c.name, text: text.String(), columns: "id:int64 price:double at:timestamp", declared: true}
				if strings.HasSuffix(c.name, ".gz") {
					s.text = gzipped(s.text)
				}
				f, err := s.open(b)
				if err != nil {
					b.Fatal(err)
				}
				defer f.Close()
				for b.Loop() {
					rows, _, err := s.reader(b, f)
					for err == nil {
						_, err = rows.Read()
					}
					if !errors.Is(err, io.EOF) {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/row")
			})
		}
	}
}
