package response

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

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
		var r Response
		var got, want []any
		err := r.Parse(data)
		for _, data := range r.Groups {
			var g Group
			got = append(got, g.Parse(data), g.Parents, g.Distribute, len(g.Suffixes))
			for _, m := range g.Messages {
				got = append(got, m.Payload, m.SpecID, m.Event)
			}
			for _, timer := range g.Timers {
				got = append(got, timer.Stream, timer.Trigger, timer.Event)
			}
		}
		for _, data := range r.Internal {
			var s State
			got = append(got, s.Parse(data), s.Name, s.Format)
			for _, item := range s.Items {
				got = append(got, item.Key, item.Value, item.Reset)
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
