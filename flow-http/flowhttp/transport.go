package flowhttp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// transport adds to net/http the rule on schemes and the limit on a stalled body.
type transport struct {
	pool            *http.Transport
	bodyIdle        time.Duration
	refused, advice string
}

func newTransport(c clientConfig) *transport {
	if c.MaxIdleConnections == 0 && c.ReadBufferSize == defaultClientConfig().ReadBufferSize {
		// Without a pool each request would allocate all 128 KiB. Large reads bypass the buffer anyway.
		c.ReadBufferSize = 4 << 10
	}
	// With a dialer of our own net/http speaks HTTP/1.1 only, so the pool's settings keep their meaning.
	return &transport{bodyIdle: c.BodyReadIdleTimeout, pool: &http.Transport{
		DialContext:           c.dial,
		ResponseHeaderTimeout: c.HeaderReadTimeout,
		ReadBufferSize:        c.ReadBufferSize,
		DisableKeepAlives:     c.MaxIdleConnections == 0,
		MaxIdleConns:          c.MaxIdleConnections,
		MaxIdleConnsPerHost:   c.MaxIdleConnections,
		IdleConnTimeout:       c.ConnectionIdleTimeout,
	}}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.refused != "" && request.URL.Scheme == t.refused {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, errors.New(t.advice)
	}
	if t.bodyIdle == 0 {
		return t.pool.RoundTrip(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	response, err := t.pool.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Request = request
	// After a switch of protocols the body is the connection itself, and is the caller's to watch.
	if response.Body == http.NoBody || response.StatusCode == http.StatusSwitchingProtocols {
		cancel(nil)
		return response, nil
	}
	response.Body = &watchedBody{body: response.Body, limit: t.bodyIdle, cancel: cancel}
	return response, nil
}

var errBodyStalled = fmt.Errorf("the response stalled for longer than body_read_idle_timeout: %w", os.ErrDeadlineExceeded)

// watchedBody cancels its request when one Read waits too long. Time between reads is not counted.
type watchedBody struct {
	body   io.ReadCloser
	limit  time.Duration
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.timer == nil {
		b.timer = time.AfterFunc(b.limit, func() { b.cancel(errBodyStalled) })
	} else {
		b.timer.Reset(b.limit)
	}
	defer b.timer.Stop()
	return b.body.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

func (c clientConfig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: c.Dialer.ConnectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if tcp, ok := conn.(*net.TCPConn); ok && !c.Dialer.NoDelay {
		if err := tcp.SetNoDelay(false); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	if c.WriteIdleTimeout == 0 {
		return conn, nil
	}
	return &watchedConn{Conn: conn, limit: c.WriteIdleTimeout}, nil
}

// tlsDialer makes the handshake itself, since net/http would use one TLS config for ever.
type tlsDialer struct {
	client       clientConfig
	certificates *certificates
}

func (d tlsDialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	conn, err := d.client.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	config := d.certificates.tlsConfig()
	config.ServerName = host
	if limit := d.client.Dialer.ConnectTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	secure := tls.Client(conn, config)
	err = secure.HandshakeContext(ctx)
	if err == nil {
		return secure, nil
	}
	_ = conn.Close() // The handshake's error says more.
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, handshakeTimeout{}
	}
	return nil, err
}

// handshakeTimeout is a net.Error, which code that retries on timeouts looks for.
type handshakeTimeout struct{}

func (handshakeTimeout) Error() string {
	return "TLS handshake timeout: the server took longer than dialer.connect_timeout"
}
func (handshakeTimeout) Timeout() bool   { return true }
func (handshakeTimeout) Temporary() bool { return true }

// watchedConn fails a Write that waits too long.
type watchedConn struct {
	net.Conn
	limit time.Duration
	// hasDeadline lets the short deadline with which crypto/tls closes a connection stand.
	hasDeadline atomic.Bool
}

func (c *watchedConn) SetWriteDeadline(deadline time.Time) error {
	c.hasDeadline.Store(!deadline.IsZero())
	return c.Conn.SetWriteDeadline(deadline)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if c.hasDeadline.Load() {
		return c.Conn.Write(p)
	}
	if err := c.Conn.SetWriteDeadline(time.Now().Add(c.limit)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the request stalled for longer than write_idle_timeout: %w", err)
	}
	return n, err
}
