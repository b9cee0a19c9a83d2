package jobs_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	epoch     = 1_700_000_000
	rowSchema = `[{name=k;type=string};{name=v;type=string}]`
	keySchema = `[{name=hash;type=uint64;required=%true;expression="farm_hash(k)"};{name=k;type=string}]`
	inID      = 1<<60 + 1
	outID     = 7
	deadID    = 8
)

// row is a message of the streams in, out and dead, unless a test gives them other schemas.
type row struct {
	K string `yson:"k"`
	V string `yson:"v"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newGUID() *pb.Guid { return &pb.Guid{First: new(rand.Uint64()), Second: new(rand.Uint64())} }

var parsedSchemas sync.Map

func encode(text string, v any) []byte {
	schema, ok := parsedSchemas.Load(text)
	if !ok {
		schema, _ = parsedSchemas.LoadOrStore(text, rowcodec.NewConverter(must(table.ParseSchema([]byte(text)))))
	}
	return must(schema.(*rowcodec.Converter).Encode(v))
}

func keyOf(k string) []byte {
	return table.AppendRow(nil, []table.Value{{Type: table.ValueUint64, Bits: 1<<63 + uint64(len(k))}, {Type: table.ValueString, Bytes: []byte(k)}})
}

// plan is the worker's side of a job of the computation "c". Spec and Dynamic are map fragments.
type plan struct {
	Class         spec.Class
	Spec, Dynamic string
	In, Out       string // schemas
	Resources     []*pb.ResourceReference
	id            *pb.Guid
}

func stream(name string, id int64, schema string) *pb.Stream {
	return &pb.Stream{StreamId: &name, StreamSpecId: &id, Schema: []byte(cmp.Or(schema, rowSchema))}
}

func (p *plan) info() *pb.JobInfo {
	class, reads := cmp.Or(p.Class, spec.Transform), "input_stream_ids=[in;other];group_by_schema="+keySchema
	streams := []*pb.Stream{stream("out", outID, p.Out), stream("dead", deadID, ""), stream("in", inID, p.In), stream("other", inID+1, p.In)}
	if class.IsSource() {
		reads, streams = `source_streams={in={source_class_name="NYT::NFlow::TQueueSource"}}`, streams[:2]
	}
	return &pb.JobInfo{
		Spec:        fmt.Appendf(nil, `{computation_class_name=%q;%s;output_stream_ids=[out;dead];a_future_key=1;%s}`, class, reads, p.Spec),
		DynamicSpec: fmt.Appendf(nil, `{%s}`, p.Dynamic), Streams: streams, CompanionResources: p.Resources,
	}
}

// batch is a request. Its n-th input has the id m<n>, t<n> or v<n>, and the event time epoch + n.
type batch struct {
	*pb.ProcessBatchRequest
	plan   *plan
	inputs uint64
}

// batch starts a request that carries the job.
func (p *plan) batch() *batch {
	if p.id == nil {
		p.id = newGUID()
	}
	b := &batch{plan: p, ProcessBatchRequest: &pb.ProcessBatchRequest{RequestId: newGUID(), JobId: p.id, ComputationId: new("c"), JobInfo: p.info()}}
	if p.Class.IsSource() {
		b.Streams = []*pb.Stream{stream("in", 0, p.In), stream("out", 1, p.Out)}
	}
	return b
}

func (b *batch) bare() *batch {
	b.JobInfo = nil
	return b
}

func (b *batch) next(kind string) (id *string, at *uint64) {
	b.inputs++
	return new(fmt.Sprint(kind, b.inputs)), new(epoch + b.inputs)
}

func (b *batch) payload(streamID int64, key string, payload []byte) *batch {
	id, at := b.next("m")
	b.Messages = append(b.Messages, &pb.KeyedMessage{Key: keyOf(key), Message: &pb.Message{
		MessageId: id, SystemTimestamp: at, EventTimestamp: at, AlignmentTimestamp: at, StreamSpecId: &streamID, Payload: payload,
	}})
	return b
}

// messages adds messages of the stream in, each given as "k" or "k=v".
func (b *batch) messages(all ...string) *batch {
	if b.plan.Class.IsSource() {
		return b.on(0, all...)
	}
	return b.on(inID, all...)
}

func (b *batch) on(streamID int64, all ...string) *batch {
	for _, text := range all {
		k, v, _ := strings.Cut(text, "=")
		b.payload(streamID, k, table.AppendRow(nil, []table.Value{{Type: table.ValueString, Bytes: []byte(k)}, {Type: table.ValueString, Bytes: []byte(v)}}))
	}
	return b
}

func (b *batch) timer(name, key string) *batch {
	id, at := b.next("t")
	b.Timers = append(b.Timers, &pb.Timer{MessageId: id, SystemTimestamp: at, EventTimestamp: at, TriggerTimestamp: new(*at + 100), StreamId: []byte(name), Key: keyOf(key)})
	return b
}

func (b *batch) visit(name, key string) *batch {
	id, at := b.next("v")
	b.Visits = append(b.Visits, &pb.Visit{MessageId: id, SystemTimestamp: at, EventTimestamp: at, StreamId: []byte(name), Key: keyOf(key)})
	return b
}

func store(list *[]*pb.State, name, key string, value []byte) *pb.State {
	i := slices.IndexFunc(*list, func(s *pb.State) bool { return s.GetName() == name })
	if i < 0 {
		i, *list = len(*list), append(*list, &pb.State{Name: &name})
	}
	(*list)[i].Items = append((*list)[i].Items, &pb.StateItem{Key: keyOf(key), Erase: new(false), State: value})
	return (*list)[i]
}

func (b *batch) state(name, key, value string) *batch {
	store(&b.InternalStates, name, key, []byte(value))
	return b
}

func (b *batch) external(name, schema, key string, value any) *batch {
	store(&b.ExternalStates, name, key, encode(schema, value)).Schema = []byte(schema)
	return b
}

func (b *batch) joined(name, schema, key string, value any) *batch {
	store(&b.JoinedExternalStates, name, key, encode(schema, value)).Schema = []byte(schema)
	return b
}

// companion is a server on loopback and a connection to it.
type companion struct {
	t    *testing.T
	conn *grpc.ClientConn
}

func start(t *testing.T, components ...flow.Component) *companion {
	return startWith(t, server.Config{Logger: slog.New(slog.DiscardHandler)}, components...)
}

func startWith(t *testing.T, config server.Config, components ...flow.Component) *companion {
	s := must(server.New(config, components...))
	served := make(chan error)
	go func() { served <- s.Serve() }()
	conn := must(grpc.NewClient(s.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithMaxHeaderListSize(8192), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))))
	t.Cleanup(func() {
		if err := cmp.Or(conn.Close(), s.Shutdown(context.Background()), <-served); err != nil {
			t.Error(err)
		}
	})
	return &companion{t, conn}
}

func transform(t *testing.T, setup func(*flow.Job) error) *companion {
	return start(t, flow.Transform("c", setup))
}

// each returns a set-up that gives every message to one function.
func each(handle func(ctx *flow.Context, in row, out *flow.Output[row]) error) func(*flow.Job) error {
	return func(job *flow.Job) error {
		out := flow.NewOutput[row](job, "out")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error { return handle(ctx, in, out) })
		return nil
	}
}

func echo(ctx *flow.Context, in row, out *flow.Output[row]) error {
	out.Emit(ctx, in)
	return nil
}

func (c *companion) call(ctx context.Context, method string, request, response proto.Message) error {
	return c.conn.Invoke(ctx, "/"+pb.ServiceName+"/"+method, request, response)
}

func (c *companion) must(method string, request, response proto.Message) {
	c.t.Helper()
	if err := c.call(c.t.Context(), method, request, response); err != nil {
		c.t.Fatal(err)
	}
}

// send returns the response, which generated code has found to hold every required field.
func (c *companion) send(b *batch) *pb.ProcessBatchResponse {
	c.t.Helper()
	response := &pb.ProcessBatchResponse{}
	c.must("ProcessBatch", b.ProcessBatchRequest, response)
	if !proto.Equal(response.RequestId, b.RequestId) || !proto.Equal(response.JobId, b.JobId) {
		c.t.Fatal("the ids are not echoed")
	}
	return response
}

func (c *companion) expect(b *batch, want ...string) {
	c.t.Helper()
	if got := show(c.send(b)); !slices.Equal(got, want) {
		c.t.Fatalf("got:\n\t%.2000s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func (c *companion) refuses(b *batch, mentions ...string) {
	c.t.Helper()
	response := &pb.ProcessBatchResponse{}
	err := c.call(c.t.Context(), "ProcessBatch", b.ProcessBatchRequest, response)
	if err == nil {
		c.t.Fatalf("want an error, got %q", show(response))
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			c.t.Fatalf("the error does not mention %q: %v", mention, err)
		}
	}
}

func showRow(data []byte) string {
	var cells []string
	for _, v := range must(table.DecodeRow(nil, data)) {
		switch v.Type {
		case table.ValueNull:
			cells = append(cells, "#")
		case table.ValueString:
			cells = append(cells, string(v.Bytes))
		case table.ValueAny, table.ValueComposite:
			cells = append(cells, showValue(v.Bytes))
		default:
			cells = append(cells, fmt.Sprint(int64(v.Bits)))
		}
	}
	return "(" + strings.Join(cells, ",") + ")"
}

func showValue(data []byte) string {
	if node, err := yson.Parse(data); err == nil {
		return string(must(yson.Marshal(node)))
	}
	return fmt.Sprintf("%q", data)
}

// show gives a line for each group and each state item of a response.
func show(response *pb.ProcessBatchResponse) (lines []string) {
	if response.GetStatus() != pb.Status_STATUS_OK {
		return []string{response.GetStatus().String()}
	}
	at := func(seconds uint64) string {
		return map[bool]string{true: fmt.Sprint("@", int64(seconds)-epoch)}[seconds != 0]
	}
	for _, g := range response.GetData().GetOutput() {
		line := fmt.Sprintf("%s", g.ParentIds)
		for i, m := range g.Messages {
			line += fmt.Sprint(" ", m.GetStreamSpecId(), showRow(m.Payload), at(m.GetEventTimestamp()))
			if len(g.Distribute) > 0 {
				line += fmt.Sprint(":", g.Distribute[i])
			}
			if len(g.MessageIdSuffixes) > 0 {
				line += fmt.Sprintf(":%d%s", g.MessageIdSuffixes[i].GetMode(), g.MessageIdSuffixes[i].UserDefined)
			}
		}
		for _, timer := range g.Timers {
			line += fmt.Sprintf(" %s%+d%s", timer.StreamId, int64(timer.GetTriggerTimestamp())-epoch, at(timer.GetEventTimestamp()))
		}
		lines = append(lines, line)
	}
	for _, s := range slices.Concat(response.GetData().GetInternalStates(), response.GetData().GetExternalStates()) {
		for _, item := range s.Items {
			value := showValue(item.State)
			switch {
			case item.GetErase() && item.State == nil:
				value = "erased"
			case s.GetName()[0] == '/' && s.GetFormat() == 0:
				value = showRow(item.State)
			}
			if s.GetFormat() == 1 {
				value = "proto " + value
			}
			lines = append(lines, fmt.Sprintf("%s[%s]=%s", s.GetName(), must(table.DecodeRow(nil, item.Key))[1].Bytes, value))
		}
	}
	return lines
}
