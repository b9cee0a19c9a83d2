package server_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// transcript keeps the end of what a process has printed.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (o *transcript) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text[max(0, len(o.text)-16<<10):], text...)
	return len(text), nil
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}

func (o *transcript) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the output has %q", text), func() bool { return strings.Contains(o.String(), text) })
}

// eventually gives up only so that a broken test ends.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// child is this binary as a process of its own.
type child struct {
	*exec.Cmd
	events, log transcript
	release     io.Closer
	// ended is closed when the process, and any that shares its output, has exited.
	ended chan struct{}
}

// spawn starts a command, by default this binary, with no other variables than the given ones.
func spawn(t *testing.T, env []string, command ...string) *child {
	if command == nil {
		command = []string{must(os.Executable())}
	}
	c := &child{Cmd: exec.Command(command[0], command[1:]...), ended: make(chan struct{})}
	c.Env = append([]string{roleVariable + "=companion", "GORACE=atexit_sleep_ms=0"}, env...)
	c.Stdout, c.Stderr, c.SysProcAttr = &c.events, &c.log, &syscall.SysProcAttr{Setpgid: true}
	// Unlike that of StdinPipe, this pipe stays open for a grandchild when the child has exited.
	stdin, release, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	t.Cleanup(func() { release.Close() })
	c.Stdin, c.release = stdin, release
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = c.Wait() // the outcome is in ProcessState
		close(c.ended)
	}()
	t.Cleanup(func() {
		if !c.hasEnded() {
			_ = syscall.Kill(-c.Process.Pid, syscall.SIGKILL)
		}
		if <-c.ended; t.Failed() {
			t.Logf("the child's log:\n%v", &c.log)
		}
	})
	return c
}

func (c *child) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *child) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	if err := c.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// exits checks the exit status, which is -1 after a signal.
func (c *child) exits(t *testing.T, status int) {
	t.Helper()
	if eventually(t, "the child has exited", c.hasEnded); c.ProcessState.ExitCode() != status {
		t.Fatalf("want the exit status %d, got: %v", status, c.ProcessState)
	}
}

// takePort holds a port until the test ends.
func takePort(t *testing.T) int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

var portsGiven atomic.Int64

// freePort returns a port that stays free while a child starts or is dead: the system hands out
// only higher ones, and no two tests get the same.
func freePort(t *testing.T) int {
	for range 100 {
		port := 12_000 + (os.Getpid()*100+int(portsGiven.Add(1)))%8_000
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func workerEnv(config string, args ...any) []string {
	return []string{"YT_FLOW_MODE=Worker", "YT_FLOW_COMPANION_CONFIG=" + fmt.Sprintf(config, args...)}
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func listens(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

// serve spawns a companion as a worker does, and connects to it.
func serve(t *testing.T, port, monitoringPort int, env []string, command ...string) (*child, *client) {
	c := spawn(t, slices.Concat(workerEnv("{port=%d;monitoring_port=%d}", port, monitoringPort), env), command...)
	if eventually(t, "the child listens", func() bool { return c.hasEnded() || listens(loopback(port)) }); c.hasEnded() {
		t.Fatal("the child has exited")
	}
	return c, connect(t, loopback(port))
}

// client plays the worker.
type client struct {
	t    *testing.T
	conn *grpc.ClientConn
}

func dial(addr string) *grpc.ClientConn {
	return must(grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))))
}

func connect(t *testing.T, addr string) *client {
	c := &client{t, dial(addr)}
	t.Cleanup(func() { c.conn.Close() })
	return c
}

func (c *client) call(ctx context.Context, method string, request, response proto.Message) error {
	return c.conn.Invoke(ctx, "/"+pb.ServiceName+"/"+method, request, response)
}

// send returns the status of a batch and the number of its outputs, or else its error, as text.
func (c *client) send(ctx context.Context, request *pb.ProcessBatchRequest) string {
	response, outputs := &pb.ProcessBatchResponse{}, 0
	if err := c.call(ctx, "ProcessBatch", request, response); err != nil {
		return err.Error()
	}
	for _, group := range response.GetData().GetOutput() {
		outputs += len(group.GetMessages())
	}
	return fmt.Sprint(response.GetStatus(), " ", outputs)
}

func (c *client) expect(request *pb.ProcessBatchRequest, want string) {
	c.t.Helper()
	if got := c.send(c.t.Context(), request); !strings.Contains(got, want) {
		c.t.Fatalf("want %q, got: %.500s", want, got)
	}
}

// execute returns the status and the text of the answer to a resource command.
func (c *client) execute(id string, command pb.ResourceCommand, argument string) string {
	response := &pb.ResourceExecuteResponse{}
	request := &pb.ResourceExecuteRequest{RequestId: newGUID(), ResourceId: &id, Command: &command, Argument: []byte(argument)}
	if err := c.call(c.t.Context(), "ResourceExecute", request, response); err != nil {
		return err.Error()
	}
	return response.GetStatus().String() + response.GetError().GetMessage()
}

// version is one configuration of one incarnation of the stores base and top.
type version struct{ incarnation, generation uint64 }

func (v version) String() string {
	return fmt.Sprintf(`incarnation_id="0-0-0-%x";incarnation_generation=%[1]d;configuration_generation=%d`, v.incarnation, v.generation)
}

func (c *client) initStore(id string, v version, dynamic, dependencies string) string {
	return c.execute(id, pb.ResourceCommand_RESOURCE_COMMAND_INIT, fmt.Sprintf(
		`{%v;spec={parameters={companion_resource_class=Store}};dynamic_spec={parameters={%s}};dependencies=[%s]}`, v, dynamic, dependencies))
}

// load brings up base, and top which depends on it.
func (c *client) load(v version) {
	c.t.Helper()
	base, top := c.initStore("base", v, "", ""), c.initStore("top", v, "", fmt.Sprintf("{resource_id=base;%v}", v))
	if base != "RESOURCE_STATUS_OK" || top != base {
		c.t.Fatal(base, top)
	}
}

func newGUID() *pb.Guid { return &pb.Guid{First: new(rand.Uint64()), Second: new(rand.Uint64())} }

func jobInfo(v version) *pb.JobInfo {
	schema := []byte(`[{name=k;type=string};{name=v;type=string}]`)
	return &pb.JobInfo{
		Spec: []byte(`{computation_class_name="NYT::NFlow::NCompanion::TTransformCompanionComputation";input_stream_ids=[in];output_stream_ids=[out];
			group_by_schema=[{name=k;type=string}];parameters={internal_states=[s]}}`),
		DynamicSpec: []byte("{}"),
		Streams:     []*pb.Stream{{StreamId: new("in"), StreamSpecId: new(int64(1)), Schema: schema}, {StreamId: new("out"), StreamSpecId: new(int64(2)), Schema: schema}},
		CompanionResources: []*pb.ResourceReference{{
			ResourceId: new("top"), Alias: new("store"), IncarnationId: &pb.Guid{First: &v.incarnation, Second: new(uint64(0))}, ConfigurationGeneration: &v.generation,
		}},
	}
}

func stringRow(cells ...string) []byte {
	values := make([]table.Value, len(cells))
	for i, cell := range cells {
		values[i] = table.Value{Type: table.ValueString, Bytes: []byte(cell)}
	}
	return table.AppendRow(nil, values)
}

// batch returns a request that carries a new job, and a message with a new key for each value.
func batch(values ...string) *pb.ProcessBatchRequest {
	request := &pb.ProcessBatchRequest{RequestId: newGUID(), JobId: newGUID(), ComputationId: new("c"), JobInfo: jobInfo(version{})}
	for _, value := range values {
		key := fmt.Sprint(rand.Uint64())
		request.Messages = append(request.Messages, &pb.KeyedMessage{Key: stringRow(key), Message: &pb.Message{
			MessageId: &key, SystemTimestamp: new(uint64(1)), StreamSpecId: new(int64(1)), Payload: stringRow(key, value),
		}})
	}
	return request
}

// hold starts a batch whose handler does not return until it is released, and gives its outcome.
func (c *client) hold(events *transcript) <-chan string {
	c.load(version{})
	outcome := make(chan string, 1)
	go func() { outcome <- c.send(context.Background(), batch("hold")) }()
	events.await(c.t, "holding")
	return outcome
}
