package lock_test

import (
	"net/netip"
	"testing"
	"time"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/yson"
)

type (
	total[T any] struct {
		Total T `yson:"total"`
	}
	sum[T any] struct {
		Sum T `yson:"sum"`
	}
	sumWasTotal[T any] struct {
		Sum T `yson:"sum,was=total"`
	}
	totalWasSum struct {
		Total int64 `yson:"total,was=sum"`
	}
	both[T any] struct {
		Sum T `yson:"sum"`
		total[int64]
	}
	attribute struct {
		Total int64 `yson:"total,attr"`
	}
	tree[T any] struct {
		Children []tree[T] `yson:"children"`
		Value    T         `yson:"value"`
	}
	sides[L, R any] struct {
		Left  L `yson:"left"`
		Right R `yson:"right"`
	}
	lists []lists
	cents int64
	coded struct{ N int64 }
)

func (*coded) MarshalState() ([]byte, error) { return nil, nil }
func (*coded) UnmarshalState([]byte) error   { return nil }

func TestChangesOfType(t *testing.T) {
	type plain = total[int64]
	retyped := want(`, state "s" is .*, but is stored as .*flow.From; .* retype/bill/s\.\w{4}$`)
	runCases(t, false, []upgradeCase{
		{"a Go name", steps(holding[int64](), holding[cents](), holding[int](), holding[*int64]()), nil},
		{"a wider number", steps(holding[map[uint8][]int32](), holding[map[int16][]float64]()), nil},
		{"a longer array", steps(holding[[2]int8](), holding[[10]int8]()), nil},
		{"an array to a list", steps(holding[[2]int8](), holding[[]int8]()), nil},
		{"a list of itself", steps(holding[lists](), holding[lists]()), nil},
		{"a number to text", steps(holding[int64](), holding[string]()), retyped},
		{"a number to a struct", steps(holding[int64](), holding[plain]()), retyped},
		{"a narrower number", steps(holding[int64](), holding[int32]()), retyped},
		{"an integer that a float would round", steps(holding[int64](), holding[float64]()), retyped},
		{"a sign", steps(holding[int32](), holding[uint64]()), retyped},
		{"a unit", steps(holding[time.Duration](), holding[yson.Duration]()), retyped},
		{"a shorter array", steps(holding[[10]int8](), holding[[2]int8]()), retyped},
		{"a list to an array", steps(holding[[]int8](), holding[[2]int8]()), retyped},
		{"a list to a map", steps(holding[[]int8](), holding[map[int8]int8]()), retyped},
		{"a map's key", steps(holding[map[string]int8](), holding[map[int64]int8]()), retyped},
		{"text to raw bytes", steps(holding[string](), holding[[]byte]()), retyped},
		{"methods of its own", steps(holding[string](), holding[netip.Addr]()), want("own form of netip.Addr.*unless its methods read")},
		{"a codec of its own", steps(holding[struct{ N int64 }](), holding[coded]()), want("state codec of lock_test.coded")},

		{"an added field", steps(holding[plain](), holding[both[string]]()), nil},
		{"a renamed tag", steps(holding[plain](), holding[sum[int64]]()), want(`^p.lock:\d+:\d+: computation "bill", state "s", field "total" is gone.*was=total.* drop-field/bill/s/total$`)},
		{"a renamed tag, deep", steps(holding[[]map[string]*sum[plain]](), holding[[]map[string]*sum[sum[int64]]]()), want("drop-field/bill/s/sum/total$")},
		{"an earlier name", steps(holding[plain](), holding[sumWasTotal[int64]]()), nil},
		{"an earlier name, and another type", steps(holding[plain](), holding[sumWasTotal[string]]()), want("retype/bill/s/total.")},
		{"a change below a renamed field", steps(holding[total[plain]](), holding[sumWasTotal[sum[int64]]]()), want("drop-field/bill/s/total/total$")},
		{"an earlier name that is dropped", steps(holding[plain](), holding[sumWasTotal[int64]](), holding[sum[int64]]()), want("no longer reads its earlier name")},
		{"an earlier name for another field", steps(holding[sumWasTotal[int64]](), holding[both[int64]]()), want("another field would now get")},
		{"two fields into one", steps(holding[both[int64]](), holding[sumWasTotal[int64]]()), want("one of the two values is lost")},
		{"a rename rolled back", steps(holding[sumWasTotal[int64]](), holding[plain]()), want("drop-field/bill/s/sum$")},
		{"a rename undone", steps(holding[sumWasTotal[int64]](), holding[totalWasSum]()), nil},
		{"a field to an attribute", steps(holding[plain](), holding[attribute]()), want("drop-field/bill/s/total$")},
		{"a dropped field returns", steps(holding[both[int64]](), holding[plain](), holding[both[int64]]()), want("warning: .*come back into use")},
		{"a dropped field returns as text", steps(holding[both[int64]](), holding[plain](), holding[plain](), holding[both[string]]()), want("was int64 before it was dropped")},

		{"a recursive struct grows", steps(holding[tree[int32]](), holding[tree[int64]]()), nil},
		{"a recursive struct changes", steps(holding[tree[int64]](), holding[tree[string]]()), want("retype/bill/s/value.")},
		{"one of two uses of a struct", steps(holding[sides[plain, plain]](), holding[sides[plain, sum[int64]]]()), want("drop-field/bill/s/right/total$")},
		{"two structs become one", steps(holding[sides[plain, sum[int64]]](), holding[sides[plain, plain]]()), want("drop-field/bill/s/right/sum$")},

		{"a message's names", steps(holding[durationpb.Duration](), holding[timestamppb.Timestamp]()), nil},
		{"a message grows", steps(holding[wrapperspb.Int32Value](), holding[durationpb.Duration]()), nil},
		{"a message loses a field", steps(holding[durationpb.Duration](), holding[wrapperspb.Int64Value]()), want("keep it, .* drop-field/bill/s/2$")},
		{"a message's field", steps(holding[wrapperspb.FloatValue](), holding[wrapperspb.DoubleValue]()), want("retype/bill/s/1.")},
		{"recursive messages", steps(holding[structpb.Struct](), holding[structpb.Struct]()), nil},
		{"many messages", steps(holding[descriptorpb.FileDescriptorSet](), holding[descriptorpb.FileDescriptorSet]()), nil},
		{"a struct to a message", steps(holding[plain](), holding[durationpb.Duration]()), retyped},
	})
}

type set[T any] struct{ Members []T }

func (set[T]) MarshalText() ([]byte, error) { return nil, nil }
func (*set[T]) UnmarshalText([]byte) error  { return nil }

func TestTheArgumentsOfATypeWithItsOwnFormCount(t *testing.T) {
	runCases(t, false, []upgradeCase{
		{"another", steps(holding[set[int64]](), holding[set[yson.Duration]]()), want(`is own form of lock_test.set\[yson.Duration\], but`)},
		{"a wider list of them", steps(holding[[2]set[int64]](), holding[[]set[int64]]()), nil},
	})
}
