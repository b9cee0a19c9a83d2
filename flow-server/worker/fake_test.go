package worker_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	publicspec "github.com/flowgo/flowgo/flow-server/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// fake is a scripted companion. It uses the generated messages, so it also checks the worker's own encoding.
type fake struct {
	handle   func(*call)
	info     string                                     // the CompanionInfo payload, if not the usual one
	tamper   func(context.Context, proto.Message) error // sees every response last
	resource func(argument *yson.Node) error

	mu      sync.Mutex
	server  *grpc.Server
	jobs    map[string]*pb.JobInfo
	loaded  map[string]uint64
	log     []string
	batches []*call
}

// call is one batch and the answer being built.
type call struct {
	*pb.ProcessBatchRequest
	job    *pb.JobInfo
	result *pb.BatchResult
	err    error
}

func (f *fake) Start(context.Context, worker.Launch) (string, error) { return f.listen("127.0.0.1:0") }

func (f *fake) listen(addr string) (string, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.jobs, f.loaded, f.log = map[string]*pb.JobInfo{}, map[string]uint64{}, append(f.log, "start")
	server := grpc.NewServer(grpc.UnknownServiceHandler(f.serve), grpc.MaxRecvMsgSize(math.MaxInt32))
	f.server = server
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

func (f *fake) Kill() error                { f.server.Stop(); return nil }
func (f *fake) Stop(context.Context) error { return f.Kill() }

// takeLog returns the calls since it was last asked.
func (f *fake) takeLog() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	log := f.log
	f.log = nil
	return log
}

func (f *fake) serve(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	request := map[string]proto.Message{
		"CompanionInfo": &pb.CompanionInfoRequest{}, "PutJob": &pb.PutJobRequest{}, "RemoveJob": &pb.RemoveJobRequest{},
		"ProcessBatch": &pb.ProcessBatchRequest{}, "ResourceExecute": &pb.ResourceExecuteRequest{},
	}[path.Base(method)]
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	response, err := f.answer(request)
	if err == nil && f.tamper != nil {
		err = f.tamper(stream.Context(), response)
	}
	if err != nil {
		return err
	}
	return stream.SendMsg(response)
}

func (f *fake) answer(request proto.Message) (proto.Message, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ok, metrics := pb.Status_STATUS_OK.Enum(), &pb.Metrics{AllocatedBytes: new(int64(0)), CpuTimeNs: new(int64(1000))}
	switch r := request.(type) {
	case *pb.PutJobRequest:
		f.jobs[guidText(r.GetJobId())], f.log = r.GetJobInfo(), append(f.log, "put "+r.GetComputationId())
		return &pb.PutJobResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Metrics: metrics, Status: ok}, nil
	case *pb.RemoveJobRequest:
		delete(f.jobs, guidText(r.GetJobId()))
		f.log = append(f.log, "remove")
		return &pb.RemoveJobResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Status: ok}, nil
	case *pb.ResourceExecuteRequest:
		return f.execute(r), nil
	case *pb.ProcessBatchRequest:
		response := &pb.ProcessBatchResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Metrics: metrics}
		err := f.process(r, response)
		f.log = append(f.log, "batch "+response.GetStatus().String())
		return response, err
	}
	payload := f.info
	if payload == "" {
		payload = "{computations={c={computation_id=c;supported_state_formats=[simple_row;proto]};d={computation_id=d}}}"
	}
	return &pb.CompanionInfoResponse{Payload: []byte(payload), Status: ok}, nil
}

func (f *fake) process(r *pb.ProcessBatchRequest, response *pb.ProcessBatchResponse) error {
	if r.GetJobInfo() != nil {
		f.jobs[guidText(r.GetJobId())] = r.GetJobInfo()
	}
	c := &call{ProcessBatchRequest: r, job: f.jobs[guidText(r.GetJobId())], result: &pb.BatchResult{}}
	if c.job == nil {
		response.Status = pb.Status_STATUS_JOB_NOT_FOUND.Enum()
		return nil
	}
	for _, ref := range c.job.GetCompanionResources() {
		if generation, ok := f.loaded[ref.GetResourceId()]; !ok || generation != ref.GetConfigurationGeneration() {
			response.Status = pb.Status_STATUS_RESOURCE_NOT_INITIALIZED.Enum()
			return nil
		}
	}
	if f.batches = append(f.batches, c); f.handle != nil {
		f.handle(c)
	}
	response.Status, response.Data = pb.Status_STATUS_OK.Enum(), c.result
	return c.err
}

func (f *fake) execute(r *pb.ResourceExecuteRequest) proto.Message {
	response := &pb.ResourceExecuteResponse{RequestId: r.GetRequestId(), Status: pb.ResourceStatus_RESOURCE_STATUS_OK.Enum()}
	if r.GetCommand() == pb.ResourceCommand_RESOURCE_COMMAND_UNLOAD {
		f.log = append(f.log, "unload "+r.GetResourceId())
		return response
	}
	argument := must(yson.Parse(r.GetArgument()))
	generation := argument.Get("configuration_generation").Uint
	f.log = append(f.log, fmt.Sprintf("init %s@%d", r.GetResourceId(), generation))
	if f.resource != nil {
		if err := f.resource(argument); err != nil {
			response.Status = pb.ResourceStatus_RESOURCE_STATUS_ERROR.Enum()
			response.Error = &pb.Error{Code: new(int32(1)), Message: new(err.Error())}
			return response
		}
	}
	f.loaded[r.GetResourceId()] = generation
	return response
}

func guidText(id *pb.Guid) string {
	return guid.GUID{First: id.GetFirst(), Second: id.GetSecond()}.String()
}

// group starts an output group.
func (c *call) group(parents ...string) *pb.Group {
	g := &pb.Group{}
	for _, id := range parents {
		g.ParentIds = append(g.ParentIds, []byte(id))
	}
	c.result.Output = append(c.result.Output, g)
	return g
}

func (c *call) message(stream string, payload []byte) *pb.Message {
	streams := c.GetStreams()
	if len(streams) == 0 {
		streams = c.job.GetStreams()
	}
	for _, s := range streams {
		if s.GetStreamId() == stream {
			return &pb.Message{MessageId: new(""), SystemTimestamp: new(uint64(0)), Payload: payload, StreamSpecId: s.StreamSpecId}
		}
	}
	panic("no stream " + stream)
}

// emit adds a group with one message for each payload.
func (c *call) emit(parent, stream string, payloads ...[]byte) *pb.Group {
	g := c.group(parent)
	for _, payload := range payloads {
		g.Messages = append(g.Messages, c.message(stream, payload))
	}
	return g
}

func (c *call) setTimer(parent string, trigger uint64) *pb.NewTimer {
	t := &pb.NewTimer{TriggerTimestamp: &trigger}
	c.group(parent).Timers = []*pb.NewTimer{t}
	return t
}

func (c *call) id(i int) string  { return c.GetMessages()[i].GetMessage().GetMessageId() }
func (c *call) key(i int) []byte { return c.GetMessages()[i].GetKey() }

// each walks the messages, which all have the columns k and n first.
func (c *call) each(visit func(id string, key []byte, k string, n int)) {
	for i, m := range c.GetMessages() {
		cells := must(table.DecodeRow(nil, m.GetMessage().GetPayload()))
		visit(c.id(i), m.GetKey(), string(cells[0].Bytes), int(cells[1].Bits))
	}
}

func stateOf(name string, key, value []byte) *pb.State {
	return &pb.State{Name: &name, Items: []*pb.StateItem{{Key: key, Erase: new(value == nil), State: value}}}
}

// keyText returns the k of a key.
func keyText(key []byte) string { return string(must(table.DecodeRow(nil, key))[1].Bytes) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func row(cells ...any) []byte {
	values := make([]table.Value, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			values[i] = table.Value{Type: table.ValueString, Bytes: []byte(cell)}
		case int:
			values[i] = table.Value{Type: table.ValueInt64, Bits: uint64(cell)}
		case table.Value:
			values[i] = cell
		}
	}
	return table.AppendRow(nil, values)
}

func schema(text string) *public.Schema {
	return must(public.ParseSchema([]byte(shorthand.Replace(text))))
}

func at(seconds int) time.Time { return time.Unix(int64(seconds), 0).UTC() }

// event is the row (k, n) with n as its event time.
func event(k string, n int) worker.Row { return worker.Row{Data: row(k, n), EventTime: at(n)} }

func input(source string, rows ...worker.Row) worker.Input {
	return worker.Input{Source: source, Read: func() (worker.Row, error) {
		if len(rows) == 0 {
			return worker.Row{}, io.EOF
		}
		next := rows[0]
		rows = rows[1:]
		return next, nil
	}}
}

const keyColumns = `[{name=hash;expression="farm_hash(k)";type=uint64;required=%true};{name=k;type=string}]`

func class(c spec.Class) string { return fmt.Sprintf("computation_class_name=%q", c) }

var shorthand = strings.NewReplacer(
	"$TRANSFORM_SOURCE", class(spec.TransformSource), "$TRANSFORM", class(spec.Transform), "$SWIFT_MAP", class(spec.SwiftMap),
	"$SWIFT_SOURCE", class(spec.SwiftSource), "$READER", class(spec.SwiftPassthroughSource), "$COPY", class(spec.Passthrough),
	"$SWIFT_COPY", class(spec.SwiftPassthrough),
	"$KEYED", "group_by_schema="+keyColumns, "$KEY", keyColumns,
	"$IO", "input_stream_ids=[in];output_stream_ids=[out]",
	"$QUEUE", fmt.Sprintf("source_class_name=%q", spec.QueueSource), "$SINK", fmt.Sprintf("sink_class_name=%q", spec.SyncQueueSink),
	"$RESOURCE", fmt.Sprintf("resource_class_name=%q", spec.CompanionResource),
	"$ROW", "[{name=k;type=string};{name=n;type=int64}]",
)

// pipeline is a config in which every stream has the columns k and n, unless the options say otherwise.
type pipeline struct {
	computations, resources, dynamic string
	version                          string // of Flow, if not the default
	options                          worker.Options
}

func (p pipeline) build() (*worker.Worker, error) {
	text := fmt.Sprintf("{spec={computations={%s};resources={%s}};dynamic_spec={%s}}", p.computations, p.resources, p.dynamic)
	config := must(publicspec.Parse("pipeline.yson", []byte(shorthand.Replace(text))))
	if p.version != "" {
		config = must(config.WithFlowVersion(p.version))
	}
	streams := map[string]*public.Schema{}
	for _, name := range []string{"in", "in2", "mid", "out"} {
		streams[name] = schema("$ROW")
	}
	for name, s := range p.options.Streams {
		streams[name] = s
	}
	p.options.Streams = streams
	return worker.New(config, p.options)
}

// rig is a worker under test, and the messages that it has published.
type rig struct {
	*worker.Worker
	t        *testing.T
	messages map[string][]worker.Message
}

func (p pipeline) start(t *testing.T, companion worker.Companion) *rig {
	t.Helper()
	r := &rig{t: t, messages: map[string][]worker.Message{}}
	p.options.Companion = companion
	p.options.OnMessage = func(m worker.Message) error {
		r.messages[m.Stream] = append(r.messages[m.Stream], m)
		return nil
	}
	var err error
	r.Worker, err = p.build()
	r.ok(err)
	t.Cleanup(func() { _ = r.Close(context.Background()) })
	return r
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) send(name string, rows ...worker.Row) {
	r.t.Helper()
	r.ok(r.Push(name, 0, rows...))
	r.ok(r.Settle(r.t.Context()))
}

func (r *rig) run(inputs ...worker.Input) worker.Summary {
	r.t.Helper()
	summary, err := r.Run(r.t.Context(), inputs...)
	r.ok(err)
	return summary
}

// rows returns all that a stream has carried, separated by spaces.
func (r *rig) rows(stream string) string {
	var rows []string
	for _, m := range r.messages[stream] {
		rows = append(rows, table.FormatRow(m.Payload))
	}
	return strings.Join(rows, " ")
}

// dump returns a table's plain keys and values.
func dump(t *worker.Table) string {
	var pairs []string
	for key, value := range t.All() {
		cells := must(table.DecodeRow(nil, key))
		text := fmt.Sprintf("%q", value)
		if t.Value != nil {
			text = table.FormatRow(value)
		}
		pairs = append(pairs, fmt.Sprintf("%v=%s", cells[len(cells)-1], text))
	}
	return strings.Join(pairs, " ")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
