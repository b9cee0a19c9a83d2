package server_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/server"
)

func newServer(t *testing.T, events io.Writer, release io.Reader) (s *server.Server, monitoring string) {
	port := freePort(t)
	return must(server.New(server.Config{MonitoringPort: port, Logger: slog.New(slog.DiscardHandler)}, components(events, release))), loopback(port)
}

func TestShutdownWithoutServeFreesThePorts(t *testing.T) {
	s, monitoring := newServer(t, io.Discard, nil)
	if err := errors.Join(s.Shutdown(t.Context()), s.Serve()); err != nil || listens(s.Addr()) || listens(monitoring) {
		t.Errorf("a port is still open, or: %v", err)
	}
}

func TestShutdownTwiceUnloadsOnce(t *testing.T) {
	var events transcript
	s, _ := newServer(t, &events, nil)
	results := make(chan error, 2)
	go func() { results <- s.Serve() }()
	connect(t, s.Addr()).load(version{})
	go func() { results <- s.Shutdown(t.Context()) }()
	if err := errors.Join(s.Shutdown(t.Context()), <-results, <-results, s.Shutdown(t.Context())); err != nil || events.String() != "unload top\nunload base\n" {
		t.Errorf("%v\n%v", err, &events)
	}
}

func TestShutdownLeavesAStuckHandlerItsResources(t *testing.T) {
	var events transcript
	stuck, release := io.Pipe()
	s, _ := newServer(t, &events, stuck)
	served := make(chan error, 1)
	go func() { served <- s.Serve() }()
	outcome := connect(t, s.Addr()).hold(&events)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	err := s.Shutdown(ctx)
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), `resource "top" has not unloaded`) || !errors.Is(s.Shutdown(t.Context()), err) {
		t.Errorf("Shutdown gave: %v", err)
	}
	if err, got := <-served, <-outcome; err != nil || !strings.Contains(got, "Unavailable") || events.String() != "holding\n" {
		t.Errorf("Serve gave %v, and the batch %s, after:\n%v", err, got, &events)
	}
	release.Close()
	events.await(t, "holding\nunload top\nunload base\n")
}

func TestShutdownNamesAModuleThatHangsAndStopsTheOthers(t *testing.T) {
	module := func(name string, stop func()) driver.Module {
		return driver.Module{Name: name, Start: func(context.Context, driver.Process) (driver.Extension, error) {
			return driver.Extension{Stop: func(context.Context) error {
				stop()
				return nil
			}}, nil
		}}
	}
	stuck := make(chan struct{})
	defer close(stuck)
	var stopped atomic.Bool
	s := must(server.New(server.Config{}, components(io.Discard, nil), module("sound", func() { stopped.Store(true) }), module("hung", func() { <-stuck })))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := s.Shutdown(ctx)
	if err == nil || !strings.Contains(err.Error(), "module hung: its Stop has not returned") || !stopped.Load() {
		t.Errorf("the sound module stopped: %v; Shutdown gave: %v", stopped.Load(), err)
	}
}
