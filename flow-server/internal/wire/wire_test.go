package wire

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

type dice struct{ *rand.Rand }

// bytes has lengths around those at which a varint grows.
func (d dice) bytes() []byte {
	b := make([]byte, []int{0, 1, 9, 30, 120, 126, 16380}[d.IntN(7)]+d.IntN(3)*d.IntN(4))
	for i := range min(len(b), 40) {
		b[i] = byte(d.Uint32())
	}
	return b
}

func (d dice) text() *string { return new(string(d.bytes())) }

// number is mostly a time of our days, as the fast path expects.
func (d dice) number() *uint64 {
	if d.IntN(8) == 0 {
		return new(d.Uint64() >> d.IntN(65))
	}
	return new(1_700_000_000 + d.Uint64N(1<<30))
}

func (d dice) maybe() *uint64 {
	if d.IntN(8) == 0 {
		return nil
	}
	return d.number()
}

func (d dice) guid() *pb.Guid { return &pb.Guid{First: new(d.Uint64()), Second: new(d.Uint64())} }

func some[T any](d dice, most int, one func() T) (list []T) {
	for range d.IntN(most + 1) {
		list = append(list, one())
	}
	return list
}

func (d dice) states() []*pb.State {
	return some(d, 2, func() *pb.State {
		return &pb.State{Name: d.text(), Schema: d.bytes(), Format: new(d.Int32N(2)), ProtoType: d.text(), Items: some(d, 5, func() *pb.StateItem {
			return &pb.StateItem{Key: d.bytes(), Erase: new(d.IntN(9) == 0), State: d.bytes()}
		})}
	})
}

func (d dice) request() *pb.ProcessBatchRequest {
	r := &pb.ProcessBatchRequest{
		RequestId: d.guid(), JobId: d.guid(), ComputationId: d.text(), CurrentTimestamp: d.maybe(), EpochUniqueSeqNo: d.maybe(),
		InternalStates: d.states(), ExternalStates: d.states(), JoinedExternalStates: d.states(),
		Streams: some(d, 2, func() *pb.Stream {
			return &pb.Stream{StreamId: d.text(), StreamSpecId: new(int64(*d.number())), Schema: d.bytes()}
		}),
		Messages: some(d, 12, func() *pb.KeyedMessage {
			m := &pb.Message{
				MessageId: d.text(), SystemTimestamp: d.number(), Payload: d.bytes(), StreamSpecId: new(int64(d.Uint64() >> d.IntN(65))),
				EventTimestamp: d.maybe(), AlignmentTimestamp: d.maybe(),
			}
			if d.IntN(8) == 0 {
				m.ProtoReflect().SetUnknown(protowire.AppendFixed32(protowire.AppendTag(nil, 99, protowire.Fixed32Type), 7))
			}
			return &pb.KeyedMessage{Key: d.bytes(), Message: m}
		}),
		Timers: some(d, 2, func() *pb.Timer {
			return &pb.Timer{MessageId: d.text(), SystemTimestamp: d.number(), EventTimestamp: d.maybe(), StreamId: d.bytes(), Key: d.bytes(), TriggerTimestamp: d.number()}
		}),
		Visits: some(d, 2, func() *pb.Visit {
			return &pb.Visit{MessageId: d.text(), SystemTimestamp: d.number(), EventTimestamp: d.maybe(), StreamId: d.bytes(), Key: d.bytes()}
		}),
		Watermarks: some(d, 2, func() *pb.Watermark {
			return &pb.Watermark{StreamId: d.text(), Watermark: d.number(), SystemWatermark: d.maybe()}
		}),
	}
	if d.IntN(3) == 0 {
		r.JobInfo = &pb.JobInfo{Spec: d.bytes(), DynamicSpec: d.bytes()}
	}
	return r
}

// view is what the job package reads of a request, in a form that both parsers can be brought to.
type view struct {
	IDs     [2]guid.GUID
	Counts  [3]int
	Texts   []string
	Numbers []uint64
	JobInfo *pb.JobInfo
}

func (v *view) add(texts []string, numbers ...uint64) {
	v.Texts, v.Numbers = append(v.Texts, texts...), append(v.Numbers, numbers...)
}

func texts(all ...[]byte) (list []string) {
	for _, b := range all {
		list = append(list, string(b))
	}
	return list
}

func flag(b bool) uint64 { return map[bool]uint64{true: 1}[b] }

func ours(t *testing.T, r *Request) view {
	v := view{IDs: [2]guid.GUID{r.RequestID, r.JobID}, Counts: [3]int{r.Messages, r.Timers, r.Visits}}
	v.add(texts(r.ComputationID), r.Now, r.Epoch)
	if r.JobInfo != nil {
		v.JobInfo = &pb.JobInfo{}
		if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(r.JobInfo, v.JobInfo); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range r.Streams {
		v.add(texts(s.Name, s.Schema), uint64(s.ID))
	}
	for i, in := range r.Inputs {
		if i >= r.Messages+r.Timers {
			in.Trigger = 0 // nothing reads a visit's
		}
		v.add(texts(r.Bytes(in.ID), r.Bytes(in.Key), r.Row(&in, new([]byte))), uint64(in.Stream), r.Number(in.EventTime), r.Number(in.SystemTime), r.Number(in.Trigger))
	}
	slices.SortStableFunc(r.States, func(a, b State) int { return int(a.Kind) - int(b.Kind) })
	for _, s := range r.States {
		v.add(texts(s.Name, s.Schema, s.ProtoType), uint64(s.Kind), uint64(s.Format))
		for _, item := range s.Items {
			v.add(texts(r.Bytes(item.Key), r.Bytes(item.Value)), flag(item.Erase))
		}
	}
	for _, w := range r.Watermarks {
		v.add(texts(w.Stream), w.Event, w.System)
	}
	return v
}

func generated(r *pb.ProcessBatchRequest) view {
	v := view{JobInfo: r.JobInfo, Counts: [3]int{len(r.Messages), len(r.Timers), len(r.Visits)}}
	for i, id := range []*pb.Guid{r.RequestId, r.JobId} {
		v.IDs[i] = guid.GUID{First: id.GetFirst(), Second: id.GetSecond()}
	}
	v.add([]string{r.GetComputationId()}, r.GetCurrentTimestamp(), r.GetEpochUniqueSeqNo())
	for _, s := range r.Streams {
		v.add([]string{s.GetStreamId(), string(s.Schema)}, uint64(s.GetStreamSpecId()))
	}
	for _, keyed := range r.Messages {
		m := keyed.Message
		v.add(texts([]byte(m.GetMessageId()), keyed.Key, m.GetPayload()), uint64(m.GetStreamSpecId()), m.GetEventTimestamp(), m.GetSystemTimestamp(), 0)
	}
	for _, m := range r.Timers {
		v.add(texts([]byte(m.GetMessageId()), m.Key, m.StreamId), 0, m.GetEventTimestamp(), m.GetSystemTimestamp(), m.GetTriggerTimestamp())
	}
	for _, m := range r.Visits {
		v.add(texts([]byte(m.GetMessageId()), m.Key, m.StreamId), 0, m.GetEventTimestamp(), m.GetSystemTimestamp(), 0)
	}
	for kind, states := range [][]*pb.State{r.InternalStates, r.ExternalStates, r.JoinedExternalStates} {
		for _, s := range states {
			v.add([]string{s.GetName(), string(s.Schema), s.GetProtoType()}, uint64(kind), uint64(s.GetFormat()))
			for _, item := range s.Items {
				v.add(texts(item.Key, item.State), flag(item.GetErase()))
			}
		}
	}
	for _, w := range r.Watermarks {
		v.add([]string{w.GetStreamId()}, w.GetWatermark(), w.GetSystemWatermark())
	}
	return v
}

// agreeOn parses a request both whole and with its large rows left in their frames.
func agreeOn(t *testing.T, body []byte) {
	agreeAt(t, body, 0)
	agreeAt(t, body, math.MaxInt)
}

func agreeAt(t *testing.T, body []byte, compactFrom int) {
	t.Helper()
	want := &pb.ProcessBatchRequest{}
	wantErr := proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(body, want)
	got, err := parseRequest(inFrames(body), compactFrom)
	if err != nil {
		if wantErr == nil {
			t.Fatalf("refused %x, which generated code takes", body)
		}
		return
	}
	defer got.Free()
	if wantErr != nil {
		// Only job_info is left unparsed, for generated code to read later.
		if got.JobInfo == nil {
			t.Fatalf("took %x, which generated code refuses: %v", body, wantErr)
		}
		return
	}
	if !bytes.Equal(got.Body(), body) {
		t.Fatal("the body has changed")
	}
	a, b := generated(want), ours(t, got)
	if a.IDs != b.IDs || a.Counts != b.Counts || !slices.Equal(a.Texts, b.Texts) || !slices.Equal(a.Numbers, b.Numbers) || !proto.Equal(a.JobInfo, b.JobInfo) {
		t.Fatalf("-generated +ours:\n%s", cmp.Diff(a, b, protocmp.Transform()))
	}
}

func inFrames(body []byte) (frames mem.BufferSlice) {
	for frame := range slices.Chunk(bytes.Clone(body), 1+len(body)/5) {
		frames = append(frames, mem.SliceBuffer(frame))
	}
	return frames
}

func TestLargeRowsAreLeftInTheirFrames(t *testing.T) {
	d, sent := dice{rand.New(rand.NewPCG(7, 8))}, &pb.ProcessBatchRequest{ComputationId: new("c"), CurrentTimestamp: new(uint64(1))}
	sent.RequestId, sent.JobId = d.guid(), d.guid()
	for i := range 60 {
		m := &pb.Message{MessageId: new("m"), SystemTimestamp: d.number(), StreamSpecId: new(int64(1)), Payload: bytes.Repeat([]byte{byte(i)}, i%3*30_000)}
		sent.Messages = append(sent.Messages, &pb.KeyedMessage{Key: []byte("k"), Message: m})
	}
	body := marshal(t, sent)
	agreeOn(t, body)
	request, err := ParseRequest(inFrames(body))
	if err != nil {
		t.Fatal(err)
	}
	defer request.Free()
	if len(request.left) != 40 || len(request.data) > 4000 {
		t.Errorf("%d rows are left, and %d bytes copied", len(request.left), len(request.data))
	}
}

func marshal(t testing.TB, m proto.Message) []byte {
	body, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestRequestsParseAsWithGeneratedCode(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 2))}
	for range 300 {
		body := marshal(t, d.request())
		agreeOn(t, body)
		agreeOn(t, append(marshal(t, d.request()), body...)) // fields out of order, and merged
		agreeOn(t, body[:d.IntN(len(body))])
		body[d.IntN(min(len(body), 400))] ^= 1 << d.IntN(8)
		agreeOn(t, body)
	}
}

func TestMessagesBeforeComparesTimesOfEveryLength(t *testing.T) {
	times := []uint64{0, 1, 1<<28 - 1, 1 << 28, 1_700_000_000, 1_700_000_001, 1_700_000_128, 1<<35 - 1, 1 << 35, 1 << 63}
	sent := &pb.ProcessBatchRequest{}
	for _, at := range times {
		sent.Messages = append(sent.Messages, &pb.KeyedMessage{Key: []byte("a key"), Message: &pb.Message{EventTimestamp: &at}})
	}
	body, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(sent)
	request, err := ParseRequest(mem.BufferSlice{mem.SliceBuffer(body)})
	if err != nil {
		t.Fatal(err)
	}
	defer request.Free()
	for want, limit := range times {
		if got := request.MessagesBefore(limit); got != want {
			t.Errorf("%d messages are before %d, want %d", got, limit, want)
		}
	}
}

func FuzzRequest(f *testing.F) {
	d := dice{rand.New(rand.NewPCG(3, 4))}
	for seeds := 0; seeds < 12; {
		if r := d.request(); len(r.Messages) > 2 {
			r = &pb.ProcessBatchRequest{RequestId: r.RequestId, JobId: r.JobId, ComputationId: new("c"), Messages: r.Messages[:3], InternalStates: r.InternalStates, Timers: r.Timers}
			if body := marshal(f, r); len(body) < 2000 {
				f.Add(body)
				seeds++
			}
		}
	}
	large := &pb.Message{MessageId: new("m"), SystemTimestamp: d.number(), StreamSpecId: new(int64(1)), Payload: make([]byte, largeRow)}
	f.Add(marshal(f, &pb.ProcessBatchRequest{RequestId: d.guid(), JobId: d.guid(), ComputationId: new("c"), Messages: []*pb.KeyedMessage{{Key: []byte("k"), Message: large}}}))
	f.Fuzz(agreeOn)
}

// group adds a random group to a response, and returns what it should parse to.
func (d dice) group(response *Response, request *Request) *pb.Group {
	var draft Draft
	want, flags, suffixes := &pb.Group{}, d.IntN(3) == 0, d.IntN(3) == 0
	for range 1 + d.IntN(4) {
		eventTime := d.Uint32() * d.Uint32N(2)
		var wantTime *uint64
		if eventTime != 0 {
			wantTime = new(uint64(eventTime))
		}
		if d.IntN(4) == 0 {
			timer := &pb.NewTimer{TriggerTimestamp: new(uint64(d.Uint32())), EventTimestamp: wantTime, StreamId: d.bytes()}
			draft.AddTimer(0, string(timer.StreamId), uint32(*timer.TriggerTimestamp), eventTime)
			want.Timers = append(want.Timers, timer)
			continue
		}
		m := &pb.Message{MessageId: new(""), SystemTimestamp: new(uint64(0)), Payload: d.bytes(), StreamSpecId: new(int64(d.Uint64() >> d.IntN(65))), EventTimestamp: wantTime}
		if len(want.Messages) > 0 && d.IntN(2) == 0 {
			m.StreamSpecId = want.Messages[len(want.Messages)-1].StreamSpecId
		}
		item, row, to := &Item{}, append(draft.BeginMessage(), m.Payload...), NewDestination(*m.StreamSpecId)
		if eventTime == 0 && d.IntN(4) > 0 {
			draft.EndPlainMessage(row, to, 0)
		} else {
			item = draft.EndMessage(row, to, 0, eventTime)
			if item.Undistributed = flags && d.IntN(2) == 0; suffixes {
				item.ID = driver.IDMode(d.IntN(3))
			}
		}
		suffix := &pb.Suffix{Mode: pb.SuffixMode(item.ID).Enum()}
		if item.ID == driver.IDFromSuffix {
			suffix.UserDefined = d.bytes()
			draft.SetSuffix(string(suffix.UserDefined))
		}
		want.Messages, want.Distribute, want.MessageIdSuffixes = append(want.Messages, m), append(want.Distribute, !item.Undistributed), append(want.MessageIdSuffixes, suffix)
	}
	if !slices.Contains(want.Distribute, false) {
		want.Distribute = nil
	}
	if !slices.ContainsFunc(want.MessageIdSuffixes, func(s *pb.Suffix) bool { return s.GetMode() != 0 }) {
		want.MessageIdSuffixes = nil
	}
	parents := append(some(d, 1, func() int32 { return d.Int32N(int32(len(request.Inputs))) }), d.Int32N(int32(len(request.Inputs))))
	for i := range draft.Items {
		if draft.Items[i].Group = parents[0]; len(parents) > 1 {
			draft.Items[i].Group, draft.Families = ^0, [][]int32{parents}
		}
	}
	for _, parent := range parents {
		want.ParentIds = append(want.ParentIds, request.Bytes(request.Inputs[parent].ID))
	}
	response.Groups(request, &draft, draft.Items)
	return want
}

func (d dice) state(response *Response, request *Request, kind StateKind) *pb.State {
	want := &pb.State{Name: d.text()}
	if d.IntN(2) == 0 {
		want.Format = new(int32(FormatProto))
	}
	var values []byte
	changes := some(d, 30, func() StateChange {
		change := StateChange{Key: request.Inputs[d.IntN(len(request.Inputs))].Key, Start: len(values), Erase: d.IntN(3) == 0}
		item := &pb.StateItem{Key: request.Bytes(change.Key), Erase: &change.Erase}
		if !change.Erase {
			item.State = d.bytes()
		}
		values, want.Items = append(values, item.State...), append(want.Items, item)
		change.End = len(values)
		return change
	})
	response.State(request, kind, *want.Name, want.GetFormat(), changes, values)
	return want
}

func TestResponsesParseWithGeneratedCode(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(5, 6))}
	for range 100 {
		sent := d.request()
		request, err := ParseRequest(mem.BufferSlice{mem.SliceBuffer(marshal(t, sent))})
		if err != nil {
			t.Fatal(err)
		}
		var response Response
		result, cpu := &pb.BatchResult{}, d.Int64()>>d.IntN(64)
		if len(request.Inputs) > 0 {
			result.Output = some(d, 40, func() *pb.Group { return d.group(&response, request) })
			result.InternalStates = some(d, 2, func() *pb.State { return d.state(&response, request, Internal) })
			result.ExternalStates = some(d, 2, func() *pb.State { return d.state(&response, request, External) })
		}
		want := &pb.ProcessBatchResponse{
			RequestId: sent.RequestId, JobId: sent.JobId, Data: result, Status: pb.Status_STATUS_OK.Enum(),
			Metrics: &pb.Metrics{AllocatedBytes: new(int64(0)), CpuTimeNs: &cpu},
		}
		body, got := response.Finish(request, pb.Status_STATUS_OK, time.Duration(cpu)), &pb.ProcessBatchResponse{}
		if err := proto.Unmarshal(body.Materialize(), got); err != nil {
			t.Fatal(err)
		}
		if !proto.Equal(want, got) {
			t.Fatal(cmp.Diff(want, got, protocmp.Transform()))
		}
		if body.Len() != proto.Size(want) {
			t.Fatalf("%d bytes instead of %d", body.Len(), proto.Size(want))
		}
		body.Free()
		request.Free()
	}
}

func TestPooledObjectsShedAHugeCapacity(t *testing.T) {
	var h HighWater
	if !h.Keep(100) || !h.Keep(64<<20) || !h.Keep(32<<20) || h.Keep(100) {
		t.Error("an object is kept while it is of use, and dropped at the first small batch after a huge one")
	}
}
