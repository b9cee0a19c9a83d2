package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// setUpAttempts is how many timeouts a real worker sits through before it gives a call up.
const setUpAttempts = 31

// ErrNoAnswer says that a call timed out.
var ErrNoAnswer = errors.New("no answer")

// temporary is a failure that a Go companion says may pass.
type temporary struct{ error }

func (t temporary) Unwrap() error { return t.error }

// MayPass reports whether a call timed out, or failed for a cause that its companion calls temporary.
func MayPass(err error) bool {
	_, marked := errors.AsType[temporary](err)
	return marked || errors.Is(err, ErrNoAnswer)
}

// Call makes a call with generated messages. Set-up that outlasts the timeout still succeeds on a
// cluster, through retries, so the call gets the time of all of them.
func (c *Client) Call(ctx context.Context, method string, request, response proto.Message) error {
	body, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	var reply []byte
	if _, err := c.invoke(ctx, method, setUpAttempts*c.Timeout, &reply, [][]byte{body}); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(reply, response); err != nil {
		return Rejected("the response to %s is not valid protobuf: %v", method, err)
	}
	return nil
}

// tallyKey is the header that asks our own SDK what a batch has counted, and the trailer in which it answers.
const tallyKey = "flowgo-tally-bin"

// horizonKey is the header that tells our own SDK how long its alarms may keep setting themselves.
const horizonKey = "flowgo-horizon"

// SetHorizon has later calls say that the input has ended, and for how long work may still repeat.
func (c *Client) SetHorizon(horizon time.Duration) { c.horizon.Store(int64(horizon)) }

// ProcessBatch sends an encoded request, which is the parts joined. It reuses the space of *reply.
// The tally has the batch's late rows and dead letters, if the companion reports them.
func (c *Client) ProcessBatch(ctx context.Context, reply *[]byte, parts ...[]byte) (tally []string, err error) {
	trailer, err := c.invoke(ctx, "ProcessBatch", c.Timeout, reply, parts)
	return trailer[tallyKey], err
}

func (c *Client) invoke(ctx context.Context, method string, timeout time.Duration, reply *[]byte, parts [][]byte) (metadata.MD, error) {
	conn, err := c.connection()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	trailer, err := c.send(ctx, conn, method, timeout, reply, parts)
	code := status.Code(err)
	switch {
	case len(trailer["yt-message-body-size"]) > 0:
		return nil, Rejected("the trailer yt-message-body-size makes it cut the response apart")
	case err == nil:
		return trailer, nil
	case hasEnded(ctx):
		return nil, context.Cause(ctx)
	// User code can return any of these codes too. So a time-out must have taken its time, and
	// only a companion that answers nothing is dead.
	case code == codes.DeadlineExceeded && timeout > 0 && time.Since(began) >= timeout:
		return nil, fmt.Errorf("%w to %s within %v, as the companion manager's timeout allows", ErrNoAnswer, method, timeout)
	case code == codes.Aborted && len(trailer["yt-error-bin"]) == 0:
		return nil, temporary{failure(err, trailer)}
	case code == codes.Unavailable || code == codes.Canceled:
		if _, probe := c.send(ctx, conn, "CompanionInfo", timeout, reply, nil); probe != nil && ctx.Err() == nil {
			return nil, c.revive(ctx, conn, err)
		}
	}
	return nil, failure(err, trailer)
}

// hasEnded reports whether ctx is done. gRPC may notice a deadline a moment before the context does.
func hasEnded(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}

func (c *Client) send(ctx context.Context, conn *grpc.ClientConn, method string, timeout time.Duration, reply *[]byte, parts [][]byte) (trailer metadata.MD, err error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	headers := metadata.Pairs(
		tallyKey, "1",
		"yt-request-id", NewGUID().String(),
		"yt-start-time", strconv.FormatInt(time.Now().UnixMicro(), 10),
		"yt-protocol-version", "0.0", "yt-request-codec", "0", "yt-response-codec", "0")
	if horizon := c.horizon.Load(); horizon != 0 {
		headers.Set(horizonKey, time.Duration(horizon).String())
	}
	ctx = metadata.NewOutgoingContext(ctx, headers)
	err = conn.Invoke(ctx, "/"+pb.ServiceName+"/"+method, parts, reply, grpc.Trailer(&trailer))
	return trailer, err
}

// failure turns a failed call into the error that a real worker would show.
func failure(err error, trailer metadata.MD) error {
	values := trailer["yt-error-bin"]
	if len(values) == 0 {
		return errors.New(status.Convert(err).Message())
	}
	var detail pb.Error
	if err := proto.Unmarshal([]byte(values[0]), &detail); err != nil {
		return Aborted("the trailer yt-error-bin is not a complete error message: %v", err)
	}
	if detail.GetCode() == 0 {
		return Aborted("the trailer yt-error-bin has code 0, which means success")
	}
	return errors.New(errorText(&detail))
}

func errorText(e *pb.Error) string {
	text := e.GetMessage()
	for _, inner := range e.GetInnerErrors() {
		text += ": " + errorText(inner)
	}
	return text
}

// NewGUID returns a random id.
func NewGUID() guid.GUID { return guid.GUID{First: rand.Uint64(), Second: rand.Uint64()} }

// ProtoGUID returns an id as the protocol carries it.
func ProtoGUID(id guid.GUID) *pb.Guid { return &pb.Guid{First: &id.First, Second: &id.Second} }

// NewRequestID returns a random id for a request.
func NewRequestID() *pb.Guid { return ProtoGUID(NewGUID()) }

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
