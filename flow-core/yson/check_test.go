package yson_test

import (
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

type (
	writtenAsText int
	readFromText  int
	parsedWord    string
	bareTime      time.Time
)

func (writtenAsText) MarshalText() ([]byte, error) { return []byte("red"), nil }
func (*readFromText) UnmarshalText([]byte) error   { return nil }
func (*parsedWord) UnmarshalText([]byte) error     { return nil }

func TestCodecRefusesWhatWouldNotReadBack(t *testing.T) {
	for says, typ := range map[string]reflect.Type{
		"field C: yson_test.writtenAsText is written as a string": reflect.TypeFor[struct{ C []*writtenAsText }](),
		"yson_test.writtenAsText is written as a string":          reflect.TypeFor[map[writtenAsText]int](),
		"yson_test.readFromText is read from a string":            reflect.TypeFor[map[string]readFromText](),
		"field S: cannot tell which type to make":                 reflect.TypeFor[struct{ S fmt.Stringer }](),
	} {
		_, err := yson.CodecFor(typ)
		failWith(t, err, says)
		_, err = yson.WriteCodecFor(typ)
		succeed(t, err)
	}
	_, err := yson.CodecFor(reflect.TypeFor[struct {
		Word  parsedWord
		Sum   *big.Int
		Hosts map[netip.Addr]*time.Time
		At    yson.Time
		Rest  any
	}]())
	succeed(t, err)
}

func TestCodecRefusesWhatWouldBeLost(t *testing.T) {
	type twins struct {
		User   string `yson:"id"`
		Device string `yson:"id"`
	}
	type stamped struct {
		time.Time
		Count int
	}
	type crowded struct {
		V    int `yson:",value"`
		Note string
	}
	for says, typ := range map[string]reflect.Type{
		"field Count would be lost":                                  reflect.TypeFor[map[string]*stamped](),
		"Count would be lost; make":                                  reflect.TypeFor[map[stamped]int](),
		"the field Note of":                                          reflect.TypeFor[crowded](),
		`User and Device of yson_test.twins both have the name "id"`: reflect.TypeFor[[]twins](),
		"field At: yson_test.bareTime has none of the methods":       reflect.TypeFor[struct{ At *bareTime }](),
	} {
		_, err := yson.CodecFor(typ)
		failWith(t, err, says)
		_, err = yson.WriteCodecFor(typ)
		failWith(t, err, says)
	}
	overriding := reflect.TypeFor[struct {
		twins
		Shadow string `yson:"id"`
	}]()
	_, err := yson.WriteCodecFor(overriding)
	succeed(t, err)
	_, err = yson.CodecFor(overriding)
	failWith(t, err, "the embedded field User")
}
