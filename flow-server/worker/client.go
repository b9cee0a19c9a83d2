package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	defaultTimeout = 10 * time.Second
	// setUpAttempts is how many timeouts a real worker sits through before it gives a call up.
	setUpAttempts = 31
	// maxCrashes is how often in a row a companion that dies by itself is started again.
	maxCrashes = 2
	// A whole batch should take a few system calls, and no round trip for flow control.
	transportBuffer = 256 << 10
	flowWindow      = 16 << 20
)

// client calls the companion, and starts it again when it has died.
type client struct {
	companion Companion
	launch    Launch
	timeout   time.Duration

	mu      sync.Mutex
	conn    *grpc.ClientConn // nil while no companion runs
	down    error            // why not
	crashes int
}

// errRestarted says that a call was lost with its companion, and that a new one is up.
var errRestarted = errors.New("the companion was restarted")

// errNoAnswer says that a call timed out.
var errNoAnswer = errors.New("no answer")

func (c *client) connection() (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn, c.down
}

// restart replaces the running companion, if any, with a new one.
func (c *client) restart(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.kill() // how the old one ended no longer matters
	return c.start(ctx)
}

func (c *client) start(ctx context.Context) error {
	launch := c.launch
	launch.Config = launch.Config.Clone()
	launch.Config.Set("session_id", textNode(newGUID().String()))
	addr, err := c.companion.Start(ctx, launch)
	if err == nil {
		c.conn, err = grpc.NewClient("passthrough:///"+addr,
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithReadBufferSize(transportBuffer), grpc.WithWriteBufferSize(transportBuffer),
			grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
			grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
		if err != nil {
			err = errors.Join(err, c.companion.Kill())
		}
	}
	c.down = nil
	if err != nil {
		c.down = fmt.Errorf("start the companion: %w", err)
	}
	return c.down
}

func (c *client) kill() error {
	if c.conn == nil {
		return nil
	}
	c.disconnect()
	return c.companion.Kill()
}

func (c *client) disconnect() {
	_ = c.conn.Close() // fails only when closed twice
	c.conn, c.down = nil, errors.New("the companion has stopped")
}

func (c *client) stop(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil {
		return nil
	}
	c.disconnect()
	return c.companion.Stop(ctx)
}

// progressed forgives earlier crashes.
func (c *client) progressed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.crashes = 0
}

// retire keeps a companion that dies from now on from being started again.
func (c *client) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.crashes = maxCrashes
}

// revive replaces the companion behind lost, unless another call already has.
func (c *client) revive(ctx context.Context, lost *grpc.ClientConn, cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == lost {
		if exit := c.kill(); exit != nil {
			cause = exit
		}
		if c.crashes++; c.crashes > maxCrashes {
			c.down = fmt.Errorf("the companion died %d times in a row: %w", c.crashes, cause)
		} else if err := c.start(ctx); err != nil {
			return err
		}
	}
	if c.down != nil {
		return c.down
	}
	return errRestarted
}

// invoke makes one call, whose body is the parts joined. It reuses the space of *reply.
func (c *client) invoke(ctx context.Context, method string, timeout time.Duration, reply *[]byte, parts ...[]byte) error {
	conn, err := c.connection()
	if err != nil {
		return err
	}
	began := time.Now()
	trailer, err := send(ctx, conn, method, timeout, reply, parts)
	code := status.Code(err)
	switch {
	case len(trailer["yt-message-body-size"]) > 0:
		return rejected("the trailer yt-message-body-size makes it cut the response apart")
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == codes.DeadlineExceeded:
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
			<-ctx.Done()
			return context.Cause(ctx)
		}
		if time.Since(began) >= timeout { // else user code returned the code
			return fmt.Errorf("%w to %s within %v, as the companion manager's timeout allows", errNoAnswer, method, timeout)
		}
	case code == codes.Unavailable || code == codes.Canceled:
		// User code can return these too. Only a companion that answers nothing is dead.
		if _, probe := send(ctx, conn, "CompanionInfo", timeout, reply, nil); probe != nil && ctx.Err() == nil {
			return c.revive(ctx, conn, err)
		}
	}
	return failure(err, trailer)
}

func send(ctx context.Context, conn *grpc.ClientConn, method string, timeout time.Duration, reply *[]byte, parts [][]byte) (trailer metadata.MD, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ctx = metadata.NewOutgoingContext(ctx, metadata.Pairs(
		"yt-request-id", newGUID().String(),
		"yt-start-time", strconv.FormatInt(time.Now().UnixMicro(), 10),
		"yt-protocol-version", "0.0", "yt-request-codec", "0", "yt-response-codec", "0"))
	err = conn.Invoke(ctx, "/"+pb.ServiceName+"/"+method, parts, reply, grpc.Trailer(&trailer))
	return trailer, err
}

// failure turns a failed call into the error that a real worker would show.
func failure(err error, trailer metadata.MD) error {
	if values := trailer["yt-error-bin"]; len(values) > 0 {
		var detail pb.Error
		if err := proto.Unmarshal([]byte(values[0]), &detail); err != nil {
			return aborted("the trailer yt-error-bin is not a complete error message: %v", err)
		}
		if detail.GetCode() == 0 {
			return aborted("the trailer yt-error-bin has code 0, which means success")
		}
		return errors.New(errorText(&detail))
	}
	return errors.New(status.Convert(err).Message())
}

func errorText(e *pb.Error) string {
	text := e.GetMessage()
	for _, inner := range e.GetInnerErrors() {
		text += ": " + errorText(inner)
	}
	return text
}

// call makes any call but ProcessBatch. Set-up that outlasts the timeout still succeeds on a cluster,
// through retries, so it gets the time of all of them.
func (c *client) call(ctx context.Context, method string, request, response proto.Message) error {
	body, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	var reply []byte
	if err := c.invoke(ctx, method, setUpAttempts*c.timeout, &reply, body); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(reply, response); err != nil {
		return rejected("the response to %s is not valid protobuf: %v", method, err)
	}
	return nil
}

// persist repeats a sequence of calls that failed after a restart of the companion: a call was lost with
// the old one, or the new one knows nothing of the earlier calls.
func (c *client) persist(calls func() error) error {
	for {
		before, _ := c.connection()
		err := calls()
		if after, _ := c.connection(); err == nil || after == nil || after == before {
			return err
		}
	}
}

// onlyRules drops the failure of a call whose outcome a real worker does not wait for.
func onlyRules(err error) error {
	if _, broken := errors.AsType[*RuleError](err); broken {
		return err
	}
	return nil
}

func checkEcho(method string, sent, got *pb.Guid) error {
	if sent.GetFirst() != got.GetFirst() || sent.GetSecond() != got.GetSecond() {
		return aborted("the response to %s does not echo request_id", method)
	}
	return nil
}

func newGUID() guid.GUID { return guid.GUID{First: rand.Uint64(), Second: rand.Uint64()} }

func protoGUID(id guid.GUID) *pb.Guid { return &pb.Guid{First: &id.First, Second: &id.Second} }

// rawCodec sends a [][]byte and receives into a *[]byte.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	var body mem.BufferSlice
	for _, part := range v.([][]byte) {
		body = append(body, mem.SliceBuffer(part))
	}
	return body, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	reply := v.(*[]byte)
	*reply = slices.Grow((*reply)[:0], data.Len())[:data.Len()]
	data.CopyTo(*reply)
	return nil
}
