package yson_test

import (
	"bytes"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

type item struct {
	N int64 `yson:"n"`
}

type older struct {
	Count int64            `yson:"count"`
	Note  string           `yson:"note,omitempty"`
	Inner *item            `yson:"inner,omitempty"`
	ByKey map[string]item  `yson:"by_key,omitempty"`
	List  []item           `yson:"list,omitempty"`
	Pair  *[2]item         `yson:"pair,omitempty"`
	Ratio float32          `yson:"ratio,omitempty"`
	Sum   *big.Int         `yson:"sum,omitempty"`
	At    *time.Time       `yson:"at,omitempty"`
	Rest  any              `yson:"rest,omitempty"`
	Small map[string]int32 `yson:"small,omitempty"`
}

func binaryOf(text string) []byte {
	return must(yson.MarshalFormat(yson.RawValue(text), yson.FormatBinary))
}

func TestAppendOverKeepsWhatTheTypeDoesNotKnow(t *testing.T) {
	codec := must(yson.CodecFor(reflect.TypeFor[older]()))
	for _, test := range []struct {
		stored string
		change func(*older)
		want   string
	}{
		{`<v=2>{extra=[1];count=1}`, func(o *older) { o.Count++ }, `<v=2>{count=2;extra=[1]}`},
		{`{count=#;note=a;x=1}`, func(o *older) { o.Note = "" }, `{count=#;x=1}`},
		{`{count=1;inner={n=1;x=1}}`, func(o *older) { o.Inner.N++ }, `{count=1;inner={n=2;x=1}}`},
		{`{count=1;inner={n=1;x=1}}`, func(o *older) { o.Inner = nil }, `{count=1}`},
		{`{count=1;by_key={a={n=1;x=1};b={n=2;x=2}}}`, func(o *older) { o.ByKey = map[string]item{"b": {3}, "c": {1}} }, `{count=1;by_key={b={n=3;x=2};c={n=1}}}`},
		{`{count=1;list=[{n=1;x=1};{n=2;x=2}]}`, func(o *older) { o.List = append(o.List[1:], item{3}) }, `{count=1;list=[{n=2;x=2};{n=3}]}`},
		{`{count=1;list=[{n=1;x=1}]}`, func(o *older) { o.List[0].N++ }, `{count=1;list=[{n=2}]}`},
		{`{count=1;list=[{n=1;x=1};{n=1;x=2}]}`, func(o *older) { o.List = append(o.List, item{1}) }, `{count=1;list=[{n=1;x=1};{n=1;x=2};{n=1}]}`},
		{`{count=1;list=[{n=1;x=1};{n=1;x=2}]}`, func(o *older) { o.List = o.List[1:] }, `{count=1;list=[{n=1}]}`},
		{`{count=1;pair=[{n=1;x=1};{n=2};{n=3}]}`, func(o *older) { o.Pair[0].N = 5 }, `{count=1;pair=[{n=5;x=1};{n=2};{n=3}]}`},
		{`{count=1;ratio=0.1}`, func(o *older) { o.Count++ }, `{count=2;ratio=0.1}`},
	} {
		var value older
		succeed(t, codec.Decode([]byte(test.stored), raw.To(&value), nil))
		if same := must(codec.AppendOver(nil, raw.To(&value), []byte(test.stored))); string(same) != test.stored {
			t.Errorf("%s, unchanged, became %q", test.stored, same)
		}
		test.change(&value)
		if got := must(codec.AppendOver(nil, raw.To(&value), []byte(test.stored))); !bytes.Equal(got, binaryOf(test.want)) {
			t.Errorf("%s became %s, want %s", test.stored, must(yson.MarshalFormat(yson.RawValue(got), yson.FormatText)), test.want)
		}
	}
}

func TestLoadCallsCanonicalOnlyWhatItWouldWrite(t *testing.T) {
	codec := must(yson.CodecFor(reflect.TypeFor[older]()))
	load := func(data []byte) bool {
		var value older
		canonical := must(codec.Load(data, raw.To(&value), nil))
		if canonical && !bytes.Equal(must(codec.Append(nil, raw.To(&value))), data) {
			t.Errorf("%q is not what is written", data)
		}
		return canonical
	}
	for _, text := range []string{
		`{count=1}`, `{count=1;list=[{n=1}];ratio=0.5;at="2025-01-01T00:00:10Z";rest={a=#;b=[1u]};small={a=1;b=2}}`,
	} {
		if !load(binaryOf(text)) || load([]byte(text)) {
			t.Errorf("%s is canonical in binary alone", text)
		}
	}
	for _, text := range []string{
		`{}`, `#`, `{count=#}`, `{count=1u}`, `{count=1;x=1}`, `{note=a;count=1}`, `{count=1;note=""}`, `<a=1>{count=1}`, `{count=1;list=[{}]}`,
		`{count=1;pair=[{n=1}]}`, `{count=1;ratio=0.1}`, `{count=1;sum="+1"}`, `{count=1;at="2025-01-01T00:00:00.50Z"}`, `{count=1;small={b=1;a=1}}`,
	} {
		if load(binaryOf(text)) {
			t.Errorf("%s is not canonical", text)
		}
	}
	if load(bytes.Replace(binaryOf(`{count=1}`), []byte(";"), nil, 1)) {
		t.Error("our maps end with a separator")
	}
}

func TestCodecReadsNullAsZeroAndRoundsNoInteger(t *testing.T) {
	type plain struct {
		N  int8
		B  bool
		F  float64
		At time.Time
		YT yson.Time
	}
	codec, value := must(yson.ReadCodecFor(reflect.TypeFor[plain]())), plain{}
	succeed(t, codec.Decode([]byte(`{N=#;B=#;F=#;At=#;YT=#}`), raw.To(&value), nil))
	if value != (plain{}) {
		t.Error(value)
	}
	succeed(t, codec.Decode([]byte(`{F=-9007199254740992}`), raw.To(&value), nil))
	for _, wide := range []string{"9007199254740993", "-9007199254740993", "18446744073709551615u"} {
		failWith(t, codec.Decode([]byte("{F="+wide+"}"), raw.To(&value), nil), "F: the integer has more digits")
	}
}

func TestStoredValuesMustReadBack(t *testing.T) {
	store := func(value any) ([]byte, error) {
		target := reflect.ValueOf(value)
		return must(yson.CodecFor(target.Type().Elem())).Append(nil, raw.Of(target))
	}
	must(store(&map[time.Time]int{time.Unix(5, 1).UTC(): 1}))
	for _, key := range []time.Time{time.Now(), time.Unix(5, 0).In(time.FixedZone("CET", 3600))} {
		_, err := store(&map[time.Time]int{key: 1})
		failWith(t, err, "use t.UTC() as the key")
	}
	_, err := store(&older{Rest: []any{struct{ Name, hidden string }{}}})
	failWith(t, err, "rest/0: the field hidden")
	if made := must(store(&older{Small: map[string]int32{}})); !strings.Contains(string(made), "small") {
		t.Errorf("%q has lost its empty map", made)
	}
}

type renamed struct {
	Sum   int64 `yson:"sum,omitempty,was=total,was=count"`
	Inner item  `yson:"inner,was=nested"`
}

func TestAFieldReadsItsEarlierNamesAndWritesItsOwn(t *testing.T) {
	codec := must(yson.CodecFor(reflect.TypeFor[renamed]()))
	for _, test := range []struct {
		stored string
		read   renamed
		change func(*renamed)
		want   string
	}{
		{`{total=5;inner={n=1}}`, renamed{5, item{1}}, func(r *renamed) { r.Sum++ }, `{sum=6;inner={n=1}}`},
		{`{count=5;inner={n=1}}`, renamed{5, item{1}}, func(r *renamed) { r.Inner.N++ }, `{sum=5;inner={n=2}}`},
		{`{total=5;inner={n=1}}`, renamed{5, item{1}}, func(r *renamed) { r.Sum = 0 }, `{inner={n=1}}`},
		{`{sum=5;nested={n=1;x=1};y=2}`, renamed{5, item{1}}, func(r *renamed) { r.Inner.N++ }, `{sum=5;inner={n=2;x=1};y=2}`},
		// Code that knew only the earlier name has run in between.
		{`{total=1;inner={n=1};sum=5}`, renamed{5, item{1}}, func(r *renamed) { r.Sum++ }, `{sum=6;inner={n=1}}`},
	} {
		var value renamed
		stored := binaryOf(test.stored)
		if canonical := must(codec.Load(stored, raw.To(&value), nil)); canonical || value != test.read {
			t.Errorf("%s reads as %v, canonical %v", test.stored, value, canonical)
		}
		test.change(&value)
		if got := must(codec.AppendOver(nil, raw.To(&value), stored)); !bytes.Equal(got, binaryOf(test.want)) {
			t.Errorf("%s became %q, want %s", test.stored, got, test.want)
		}
	}
}

func TestAnEarlierNameHasOneOwner(t *testing.T) {
	for want, value := range map[string]any{
		`earlier name "b", which B already has`: struct {
			A int `yson:"a,was=b"`
			B int `yson:"b"`
		}{},
		`earlier name "c", which A already has`: struct {
			A int `yson:"a,was=c"`
			B int `yson:"b,was=c"`
		}{},
		`unknown yson option "was="`: struct {
			A int `yson:"a,was="`
		}{},
	} {
		if _, err := yson.CodecFor(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
