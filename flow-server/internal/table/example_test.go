package table_test

import (
	"fmt"
	"log"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type Total struct {
	Word  string `yson:"word"`
	Count int64  `yson:"count"`
}

func ExampleParseSchema() {
	schema, err := table.ParseSchema([]byte(`[{name=word;type=string};{name=count;type=int64;required=%true}]`))
	if err != nil {
		log.Fatal(err)
	}
	row, err := schema.Encode(Total{"flow", 3})
	fmt.Println(schema, table.FormatRow(row), err)
	// Output: (word: optional<string>, count: int64) ["flow";3] <nil>
}

func ExampleDerive() {
	type Visit struct {
		At   time.Time `yson:"at"`
		Tags []string  `yson:"tags"`
	}
	fmt.Println(table.Derive(reflect.TypeFor[Visit]()))
	// Output: (at: optional<timestamp>, tags: optional<yson>) <nil>
}

func ExampleDecoder() {
	decoder, err := table.NewDecoder(columns("word string", "count int64"), reflect.TypeFor[Total]())
	if err != nil {
		log.Fatal(err)
	}
	row := table.AppendRow(nil, []table.Value{{Type: table.ValueString, Bytes: []byte("flow")}, {Type: table.ValueInt64, Bits: 3}})
	var total Total
	var arena raw.Arena
	err = decoder.Decode(row, raw.To(&total), &arena)
	fmt.Println(total, err)
	// Output: {flow 3} <nil>
}

func ExampleEncoder() {
	encoder, err := table.NewEncoder(columns("word string", "count int8"), reflect.TypeFor[Total]())
	if err != nil {
		log.Fatal(err)
	}
	_, err = encoder.Append(nil, raw.To(&Total{"flow", 300}))
	fmt.Println(err)
	// Output: column "count": 300 is outside the range of int8, -128 to 127
}
