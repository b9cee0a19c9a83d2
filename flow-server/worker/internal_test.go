package worker

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestFarmHashOfYSON(t *testing.T) {
	key := []table.Value{{Type: table.ValueAny, Bytes: []byte(`[1; value]`)}}
	if got, err := (hashColumn{args: []hashArgument{{0, true}}}).evaluate(key); got != 5074273704489249393 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestFarmHashVectors(t *testing.T) {
	data, err := os.ReadFile("../../../shared/vectors/farmhash.json")
	if err != nil {
		t.Skip("no vectors:", err)
	}
	var vectors struct {
		Cases []struct {
			Args []struct {
				Type, Bits, Hex string
				Value           any
			}
			Hash uint64 `json:"farm_hash,string"`
		}
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, vector := range vectors.Cases {
		var column hashColumn
		var key []table.Value
		for i, arg := range vector.Args {
			value, text := table.Value{}, fmt.Sprint(arg.Value)
			switch arg.Type {
			case "int64":
				n, _ := strconv.ParseInt(text, 10, 64)
				value.Bits = uint64(n)
			case "uint64":
				value.Bits, _ = strconv.ParseUint(text, 10, 64)
			case "double":
				value.Bits, _ = strconv.ParseUint(arg.Bits, 16, 64)
			case "boolean":
				value.Bits = map[string]uint64{"true": 1}[text]
			case "string":
				if value = (table.Value{Type: table.ValueString, Bytes: []byte(text)}); arg.Value == nil {
					value.Bytes, _ = hex.DecodeString(arg.Hex)
				}
			}
			key, column.args = append(key, value), append(column.args, hashArgument{column: i})
		}
		if got, _ := column.evaluate(key); got != vector.Hash {
			t.Errorf("farm_hash(%v) = %d, want %d", vector.Args, got, vector.Hash)
		}
	}
}

func TestLex(t *testing.T) {
	for n, want := range map[uint64]string{0: "00", 15: "0f", 16: "110", 256: "2100", infinity: "fffffffffffffffff"} {
		if got := string(appendLex(nil, n)); got != want {
			t.Errorf("lex(%d) = %s, want %s", n, got, want)
		}
	}
}

// FuzzResponse holds the response parser against the generated code.
func FuzzResponse(f *testing.F) {
	seed, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(&pb.ProcessBatchResponse{Data: &pb.BatchResult{
		Output: []*pb.Group{{
			ParentIds: [][]byte{{1}}, Messages: []*pb.Message{{Payload: []byte{2}, StreamSpecId: new(int64(-3))}},
			Timers: []*pb.NewTimer{{TriggerTimestamp: new(uint64(4))}}, Distribute: []bool{true}, MessageIdSuffixes: []*pb.Suffix{{UserDefined: []byte{5}}},
		}},
		InternalStates: []*pb.State{{Name: new("s"), Items: []*pb.StateItem{{Key: []byte{6}, Erase: new(true)}}}},
	}})
	f.Add(seed)
	f.Add([]byte("\x1a\x06\x0a\x04\x22\x02\x01\x00")) // packed flags
	f.Fuzz(func(t *testing.T, data []byte) {
		var r response
		var got, want []any
		err := r.parse(data)
		for _, data := range r.groups {
			var g group
			got = append(got, g.parse(data), g.parents, g.distribute, len(g.suffixes))
			for _, m := range g.messages {
				got = append(got, m.payload, m.specID, m.event)
			}
			for _, timer := range g.timers {
				got = append(got, timer.stream, timer.trigger, timer.event)
			}
		}
		for _, data := range r.internal {
			var s rawState
			got = append(got, s.parse(data), s.name, s.format)
			for _, item := range s.items {
				got = append(got, item.key, item.value, item.reset)
			}
		}
		var generated pb.ProcessBatchResponse
		if (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, &generated) != nil {
			return
		}
		for _, g := range generated.GetData().GetOutput() {
			want = append(want, nil, g.GetParentIds(), g.GetDistribute(), len(g.GetMessageIdSuffixes()))
			for _, m := range g.GetMessages() {
				want = append(want, m.GetPayload(), m.GetStreamSpecId(), m.GetEventTimestamp())
			}
			for _, timer := range g.GetTimers() {
				want = append(want, timer.GetStreamId(), timer.GetTriggerTimestamp(), timer.GetEventTimestamp())
			}
		}
		for _, s := range generated.GetData().GetInternalStates() {
			want = append(want, nil, s.GetName(), s.GetFormat())
			for _, item := range s.GetItems() {
				want = append(want, item.GetKey(), item.GetState(), item.GetErase())
			}
		}
		if err != nil || fmt.Sprint(got...) != fmt.Sprint(want...) {
			t.Errorf("got %v (%v), want %v", got, err, want)
		}
	})
}
