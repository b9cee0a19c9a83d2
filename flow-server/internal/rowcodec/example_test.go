package rowcodec_test

import (
	"fmt"
	"log"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type Total struct {
	Word  string `yson:"word"`
	Count int64  `yson:"count"`
}

func ExampleDecoder() {
	decoder, err := rowcodec.NewDecoder(columns("word string", "count int64"), reflect.TypeFor[Total]())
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
	encoder, err := rowcodec.NewEncoder(columns("word string", "count int8"), reflect.TypeFor[Total]())
	if err != nil {
		log.Fatal(err)
	}
	_, err = encoder.Append(nil, raw.To(&Total{"flow", 300}))
	fmt.Println(err)
	// Output: column "count": 300 is outside the range of int8, -128 to 127
}
