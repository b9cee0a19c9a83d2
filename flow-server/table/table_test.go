package table_test

import (
	"encoding/json"
	"fmt"
	"log"
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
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

func ExampleSurvey() {
	var survey table.Survey
	survey.Add("price", &yson.Node{Kind: yson.KindInt, Int: 3})
	survey.Add("price", &yson.Node{Kind: yson.KindDouble, Double: 2.5})
	fmt.Println(survey.Schema(&table.Schema{}, &table.Schema{}))
	// Output: (price: optional<double>)
}

func keyed(t *testing.T) *table.Schema {
	t.Helper()
	schema, err := table.ParseSchema([]byte(`[{name=hash;type=uint64;expression="farm_hash(word)"};{name=word;type=utf8};{name=count;type=int8}]`))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSchemasAreCombined(t *testing.T) {
	s := keyed(t)
	got := table.Concat(s.Select("count", "absent", "hash").WithoutComputed(), nil, s.Select("word"))
	if got.String() != "(count: optional<int8>, word: optional<utf8>)" || got.StoredAs(0) != "int64" {
		t.Errorf("got %v", got)
	}
}

func TestSchemaSurvivesJSON(t *testing.T) {
	text, err := json.Marshal(keyed(t))
	if err != nil {
		t.Fatal(err)
	}
	var again *table.Schema
	if err := json.Unmarshal(text, &again); err != nil || !again.Node().Equal(keyed(t).Node()) {
		t.Errorf("%s reads back as %v, %v", text, again, err)
	}
}

func TestCountsThatDoNotFitAreErrors(t *testing.T) {
	s := keyed(t)
	row, err := s.Encode(Total{"flow", 3})
	if err != nil {
		t.Fatal(err)
	}
	head, tail, err := table.SplitRow(row, 2)
	if got := table.FormatRow(head) + table.FormatRow(tail); err != nil || got != `[#;"flow"][3]` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, _, err := table.SplitRow(row, 4); err == nil {
		t.Error("a row was split after its end")
	}
	if _, err := s.ToValues(nil, head, false); err == nil {
		t.Error("a short row was read")
	}
	if _, err := s.FromValues(nil, nil); err == nil {
		t.Error("a row was made of no values")
	}
}

func TestAStateThatIsAMapReadsBack(t *testing.T) {
	for _, columns := range []string{"", `[{name=word;type=any}]`, `[{name=word;type=string};{name=count;type=int64}]`} {
		var schema *table.Schema
		if columns != "" {
			schema, _ = table.ParseSchema([]byte(columns))
		}
		data, err := table.EncodeState(schema, &map[string]any{"word": "flow"})
		if err != nil {
			t.Errorf("%s: %v", columns, err)
			continue
		}
		var got map[string]any
		if err := table.DecodeState(schema, data, &got); err != nil || got["word"] != "flow" {
			t.Errorf("%s: got %v, %v", columns, got, err)
		}
	}
}
