package gotypes_test

import (
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

func expect(t *testing.T, typ reflect.Type, err error, says string) {
	t.Helper()
	if says == "" && err != nil || says != "" && (err == nil || !strings.Contains(err.Error(), says)) {
		t.Errorf("%v: got %v, want %q", typ, err, says)
	}
}

type (
	stamped struct {
		time.Time
		Count int
	}
	ownValue struct {
		time.Time
		Count int
	}
	ownPointer[T any] struct {
		time.Time
		Count T
	}
	// tiny has a method so small that the compiler copies it into its wrappers.
	tiny int
)

func (ownValue) MarshalText() ([]byte, error)       { return nil, nil }
func (*ownPointer[T]) MarshalText() ([]byte, error) { return nil, nil }
func (tiny) MarshalText() ([]byte, error)           { return nil, nil }

func TestPromotedMethodMustStandForTheWholeType(t *testing.T) {
	for typ, says := range map[reflect.Type]string{
		reflect.TypeFor[time.Time]():            "",
		reflect.TypeFor[ownValue]():             "",
		reflect.TypeFor[ownPointer[int]]():      "",
		reflect.TypeFor[struct{ netip.Addr }](): "",
		reflect.TypeFor[struct{ ownValue }]():   "",
		reflect.TypeFor[struct {
			big.Int
			Cache string `yson:"-"`
			sync.Mutex
		}](): "",
		reflect.TypeFor[stamped]():            "field Count would be lost; make Time a named field",
		reflect.TypeFor[struct{ stamped }]():  "field Count would be lost",
		reflect.TypeFor[struct{ *big.Int }](): "nil in a new value",
		reflect.TypeFor[struct {
			big.Int
			Unit string
		}](): "field Unit would be lost",
		reflect.TypeFor[struct {
			tiny
			Unit string
		}](): "field Unit would be lost",
	} {
		expect(t, typ, gotypes.YSON.CheckMethod(typ, "MarshalText"), says)
	}
}

func TestFieldsMustBeReachableAndTheirTagsKnown(t *testing.T) {
	type half struct {
		Name  string
		count int
	}
	type loop struct {
		*loop
		Name string
	}
	_, _ = half{}.count, loop{}.loop
	tagged := func(tag reflect.StructTag) reflect.Type {
		return reflect.StructOf([]reflect.StructField{{Name: "A", Type: reflect.TypeFor[int](), Tag: tag}})
	}
	for _, test := range []struct {
		typ           reflect.Type
		read, written string
	}{
		{reflect.TypeFor[loop](), "", ""},
		{reflect.TypeFor[struct{ sync.RWMutex }](), "", ""},
		{reflect.TypeFor[struct{ *sync.Mutex }](), "embedded *sync.Mutex", "embedded *sync.Mutex"},
		{tagged(`yson:"a,omitempty,key" db:"a,inline"`), "", ""},
		{reflect.TypeFor[half](), "", "field count of gotypes_test.half is not exported"},
		{reflect.TypeFor[struct{ *half }](), "", "field count"},
		{reflect.TypeFor[struct{ tiny }](), "no exported field", "no exported field"},
		{reflect.TypeFor[stamped](), "embedded time.Time", "embedded time.Time"},
		{tagged(`yson:",inline"`), "embed it without a tag", "embed it without a tag"},
		{tagged(`yson:"a, omitempty"`), `option " omitempty"`, `option " omitempty"`},
		{tagged(`yson: "a"`), "malformed", "malformed"},
	} {
		expect(t, test.typ, gotypes.YSON.CheckFields(test.typ, false), test.read)
		expect(t, test.typ, gotypes.YSON.CheckFields(test.typ, true), test.written)
	}
}

func TestJSONMayCallAnEmbeddedStructInline(t *testing.T) {
	type Meta struct{ Kind string }
	embedded := reflect.TypeFor[struct {
		Meta `json:",inline"`
	}]()
	expect(t, embedded, gotypes.JSON.CheckFields(embedded, true), "")
	named := reflect.TypeFor[struct {
		Meta Meta `json:",inline"`
	}]()
	expect(t, named, gotypes.JSON.CheckFields(named, true), "embed it without a tag")
}
