package rowcodec_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestAMapKeepsTheStoredCellOfEveryAbsentKey(t *testing.T) {
	s := columns("n "+optional("int64"), "doc "+optional("yson"), "tags "+list("string"), "note "+optional("string"))
	stored := []table.Value{signed(1), anyCell("{a=1}"), compositeCell("[x]"), text("kept")}
	e := must(rowcodec.NewPartialEncoder(s, reflect.TypeFor[map[string]any]()))

	wantRow(t, must(e.AppendOver(nil, raw.To(&map[string]any{}), row(stored...))), stored...)
	wantRow(t, must(e.AppendOver(nil, raw.To(&map[string]any{"doc": nil}), row(stored...))), stored[0], null, stored[2], stored[3])
	wantRow(t, must(e.AppendOver(nil, raw.To(&map[string]any{"doc": 2}), row(stored...))), stored[0], anyCell("2"), stored[2], stored[3])
}

func TestFieldsThatShareANameAreRefused(t *testing.T) {
	type twins struct {
		N      int64  `yson:"n"`
		User   string `yson:"id"`
		Device string `yson:"id"`
	}
	const says = `User and Device of rowcodec_test.twins both have the name "id"`
	members := []string{"n int64", "id " + optional("string")}
	for s, g := range map[*table.Schema]reflect.Type{
		columns(members...):                     reflect.TypeFor[twins](),
		column(composite("struct", members...)): asField(reflect.TypeFor[twins]()),
		column(optional("yson")):                asField(reflect.TypeFor[[]twins]()),
	} {
		_, err := rowcodec.NewDecoder(s, g)
		wantError(t, err, says)
		_, err = rowcodec.NewEncoder(s, g)
		wantError(t, err, says)
	}
	_, err := rowcodec.Derive(reflect.TypeFor[twins]())
	wantError(t, err, says)

	type attributed struct {
		Plain string `yson:"id"`
		Attr  string `yson:"id,attr"`
	}
	_, err = rowcodec.NewEncoder(columns("id string"), reflect.TypeFor[attributed]())
	wantError(t, err, `Plain and Attr of rowcodec_test.attributed both have the name "id"`)
}

func TestKeysThatRoundToOneAreRefused(t *testing.T) {
	noon := time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
	s := column(dict("date", "int64"))
	_, err := encodeField(s, map[time.Time]int{noon: 1, noon.Add(time.Hour): 2})
	wantError(t, err, "two keys of the map are stored the same")

	apart := map[time.Time]int{noon: 1, noon.AddDate(0, 0, 1): 1}
	if got := must(decodeField(s, must(encodeField(s, apart)), apart)); len(got.(map[time.Time]int)) != 2 {
		t.Errorf("read back %v", got)
	}
}
