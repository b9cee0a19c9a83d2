package yson_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

func ExampleMarshal() {
	type Total struct {
		Word  string   `yson:"word"`
		Count int64    `yson:"count"`
		Tags  []string `yson:"tags,omitempty"`
	}
	text, err := yson.Marshal(Total{Word: "flow", Count: 3})
	fmt.Println(string(text), err)
	// Output: {"word"="flow";"count"=3;} <nil>
}

func ExampleMarshalFormat() {
	text, err := yson.MarshalFormat(map[string][]string{"cities": {"Zürich"}, "no names": nil}, yson.FormatPretty)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output:
	// {
	//     cities = [
	//         "Zürich";
	//     ];
	//     "no names" = [];
	// }
}

func ExampleUnmarshal() {
	var table struct {
		Cluster string `yson:"cluster,attr"`
		Path    string `yson:",value"`
	}
	err := yson.Unmarshal([]byte(`<cluster=primary>"//home/totals"`), &table)
	fmt.Println(table.Cluster, table.Path, err)
	// Output: primary //home/totals <nil>
}

func ExampleParse() {
	_, err := yson.Parse([]byte("{retries=3, period=100}"))
	fmt.Println(err)
	// Output: invalid YSON at line 1, column 11: expected ';' or '}', found ',' (YSON has no commas: separate items with ';')
}

func ExampleNode_Decode() {
	config, err := yson.Parse([]byte(`{parameters={window="10m"; bufer="4Mi"}}`))
	if err != nil {
		log.Fatal(err)
	}
	parameters := struct {
		Window time.Duration `yson:"window"`
		Buffer yson.Size     `yson:"buffer"`
	}{Buffer: 1024}
	unknown, err := config.Get("parameters").Decode(&parameters)
	fmt.Println(parameters.Window, parameters.Buffer, err)
	fmt.Println(unknown[0].Pos, unknown[0].Path, unknown[0].Known)
	// Output:
	// 10m0s 1024 <nil>
	// 1:28 [bufer] [window buffer]
}

func ExampleReader() {
	r := yson.NewReaderFromBytes([]byte("{a=1; b=[x]; c=2}"))
	if r.Next() == yson.KindMap {
		for r.NextKey() {
			if key := r.String(); key == "b" {
				r.Skip()
			} else if r.Next() == yson.KindInt {
				fmt.Println(key, r.Int64())
			}
		}
	}
	fmt.Println(r.Finish())
	// Output:
	// a 1
	// c 2
	// <nil>
}

func ExampleWriter() {
	w := yson.NewWriter(os.Stdout)
	w.BeginAttrs()
	w.MapKeyString("unit")
	w.String("ms")
	w.EndAttrs()
	w.Any([]int{5, 8})
	if err := w.Finish(); err != nil {
		log.Fatal(err)
	}
	// Output: <"unit"="ms";>[5;8;]
}

func ExampleFragmentReader() {
	rows := yson.NewFragmentReader(strings.NewReader("{text=one};\n{text=two};\n"))
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row.Pos.Line, row.Get("text").Text)
	}
	// Output:
	// 1 one
	// 2 two
}
