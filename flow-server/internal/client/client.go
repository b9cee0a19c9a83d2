// Package client calls a companion over gRPC, as a Flow worker does. The embedded worker and replays share it.
//
// A [Client] owns the companion's life: it starts it, notices that it has died, and starts it again.
// call.go sends one call and reads its failure as a worker would, and resource.go loads and unloads
// resources. What a batch holds is the caller's business.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/tuning"
)

const (
	defaultTimeout = 10 * time.Second
	startTimeout   = time.Minute
	stopTimeout    = 30 * time.Second
	// maxRestarts is how often in a row a companion that dies by itself is started again.
	maxRestarts = 2
	// A whole batch should take a few system calls, and no round trip for flow control.
	transportBuffer = 256 << 10
	flowWindow      = 16 << 20
)

// errRestarted says that a call was lost with its companion, and that a new one is up.
var errRestarted = errors.New("the companion was restarted")

// errStopped is why no companion runs before the first start, and after a stop.
var errStopped = errors.New("the companion is not running")

// Launch is what a pipeline's config tells its companion.
type Launch struct {
	Config *yson.Node
	Env    []string
	Args   []string
}

// Companion starts and ends a server, as the methods of worker.Companion do.
type Companion struct {
	Start func(context.Context, Launch) (addr string, err error)
	Kill  func() error
	Stop  func(context.Context) error
	// IsProcess says that the server runs in another process.
	IsProcess bool
}

// Client is safe for concurrent use once it has started.
type Client struct {
	// Timeout is the companion manager's. Zero lifts every deadline, so that a debugger may stop the companion.
	Timeout time.Duration
	// Backoff is the manager's too. Retrying a batch is up to the caller.
	Backoff spec.Backoff

	launch    Launch
	companion Companion
	horizon   atomic.Int64
	mu        sync.Mutex
	conn      *grpc.ClientConn // nil while no companion runs
	down      error            // why none runs
	crashes   int
	retired   bool
}

// New returns a client with the settings of a pipeline's config. It starts nothing.
func New(config *spec.Config, companion Companion) *Client {
	manager := &spec.Process{Timeout: defaultTimeout, Backoff: spec.DefaultBackoff}
	for _, r := range order.ByKey(config.Resources) {
		if r.Process != nil {
			manager = r.Process
			break
		}
	}
	launch := Launch{Config: companionConfig(config), Args: manager.Args}
	for name, value := range order.ByKey(manager.Env) {
		launch.Env = append(launch.Env, name+"="+value)
	}
	return &Client{launch: launch, Timeout: manager.Timeout, Backoff: manager.Backoff, companion: companion, down: errStopped}
}

func companionConfig(config *spec.Config) *yson.Node {
	n := &yson.Node{Kind: yson.KindMap}
	if given := config.Root.Get("vanilla", "node_config", "companion"); given != nil && given.Kind == yson.KindMap {
		n = given.Clone()
	}
	n.Delete("port")
	n.Delete("monitoring_port")
	if !config.FlowVersion.Has(spec.HTTPClientConfigs) {
		for _, key := range spec.HTTPClientKeys() {
			n.Delete(key)
		}
	}
	// One connection reaches one process, so an SDK that forks would only start idle ones.
	n.Set("companion_process_count", &yson.Node{Kind: yson.KindInt, Int: 1})
	n.Set("cluster_url", &yson.Node{Kind: yson.KindString, Text: config.ClusterURL})
	n.Set("pipeline_path", &yson.Node{Kind: yson.KindString, Text: config.Path})
	// There is no secure vault here from which a Go companion could tell which variables to hide.
	if names := config.Root.Get("vanilla", "secret_env"); names != nil {
		n.Set("secret_env", names.Clone())
	}
	return n
}

// Restart starts a new companion, after killing the running one, if any.
func (c *Client) Restart(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disconnect() {
		_ = c.companion.Kill() // how the old one ended no longer matters
	}
	c.start(ctx)
	return c.down
}

// Stop ends the companion gracefully, and by force once ctx is done or after 30 seconds.
func (c *Client) Stop(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.disconnect() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	return c.companion.Stop(ctx)
}

// Progressed says that a batch has succeeded, so that the count of crashes in a row starts again.
func (c *Client) Progressed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.crashes = 0
}

// Retire keeps a companion that dies from now on from being started again.
func (c *Client) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
}

// Persist repeats a sequence of calls that failed after a restart of the companion: a call was lost with
// the old one, or the new one knows nothing of the earlier calls.
func (c *Client) Persist(calls func() error) error {
	for {
		before, _ := c.connection()
		err := calls()
		if after, _ := c.connection(); err == nil || after == nil || after == before {
			return err
		}
	}
}

func (c *Client) connection() (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn, c.down
}

// start sets either conn or down.
func (c *Client) start(ctx context.Context) {
	c.conn, c.down = c.connect(ctx)
	if c.down != nil {
		c.down = fmt.Errorf("start the companion: %w", c.down)
	}
}

func (c *Client) connect(ctx context.Context) (*grpc.ClientConn, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("gave up after %v", startTimeout))
		defer cancel()
	}
	launch := c.launch
	launch.Config = launch.Config.Clone()
	launch.Config.Set("session_id", &yson.Node{Kind: yson.KindString, Text: NewGUID().String()})
	addr, err := c.companion.Start(ctx, launch)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+addr,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(c.dial),
		grpc.WithReadBufferSize(transportBuffer), grpc.WithWriteBufferSize(transportBuffer),
		grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, errors.Join(err, c.companion.Kill())
	}
	return conn, nil
}

func (c *Client) dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil || !c.companion.IsProcess {
		return conn, err
	}
	return tuning.RawConn(conn) // It saves a twelfth of the worker's CPU.
}

// disconnect reports whether a companion was running.
func (c *Client) disconnect() bool {
	if c.conn == nil {
		return false
	}
	_ = c.conn.Close() // fails only when closed twice
	c.conn, c.down = nil, errStopped
	return true
}

// revive replaces the companion behind the lost connection, unless another call already has.
func (c *Client) revive(ctx context.Context, lost *grpc.ClientConn, cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != lost {
		return cmp.Or(c.down, errRestarted)
	}
	c.disconnect()
	cause = cmp.Or(c.companion.Kill(), cause)
	c.crashes++
	switch {
	case c.retired:
		c.down = fmt.Errorf("the companion died: %w", cause)
	case c.crashes > maxRestarts:
		c.down = fmt.Errorf("the companion died %d times in a row: %w", c.crashes, cause)
	default:
		c.start(ctx)
	}
	return cmp.Or(c.down, errRestarted)
}
