package resource_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// inBubble runs a test in which synctest.Wait returns once every command is done or blocked.
func inBubble(t *testing.T, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

// start sends a command and returns when it is done or blocked.
func (w *world) start(ctx context.Context, r *request, want status) {
	go w.sendWithin(ctx, r, want)
	synctest.Wait()
}

func settle(resume func()) {
	resume()
	synctest.Wait()
}

func TestScenario03BothGenerationsMissDuringReconfigure(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		a := named("a")
		w.load(a)
		resume := w.hold("reconfigure a")
		w.start(t.Context(), a.at(1, "").init(), ok)
		w.misses(a)
		w.misses(a.at(1, ""))
		settle(resume)
		w.serves(a.at(1, ""), "a=0")
	})
}

func TestScenario21ConcurrentInitsWaitForOneLoad(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		a := named("a")
		resume := w.hold("load a")
		for range 4 {
			w.start(t.Context(), a.init(), ok)
		}
		w.misses(a)
		w.load(named("b"))
		settle(resume)
		w.serves(a, "a=0")
		w.hooks("load a", "load b")
	})
}

func TestScenario22UnloadDuringAHookWaitsEvenIfCancelled(t *testing.T) {
	a := named("a")
	for _, hooks := range [][]string{{"load a"}, {"load a", "reconfigure a"}} {
		inBubble(t, func(t *testing.T, w *world) {
			resume := w.hold(hooks[len(hooks)-1])
			for generation := range hooks {
				w.start(t.Context(), a.at(uint64(generation), "").init(), ok)
			}
			ctx, cancel := context.WithCancel(t.Context())
			w.start(ctx, a.unload(), ok)
			settle(cancel)
			w.hooks(hooks...)
			settle(resume)
			w.misses(a)
			w.misses(a.at(1, ""))
			w.hooks(append(hooks, "unload a")...)
		})
	}
}

func TestScenario23CloseUnloadsDependentsFirstAndWaitsForLeases(t *testing.T) {
	inBubble(t, func(_ *testing.T, w *world) {
		a := named("a")
		b := a.child("b")
		w.load(a, b, b.child("c"))
		lease := w.lease(a)
		w.fail("unload c")
		go w.close()
		synctest.Wait()
		w.misses(a)
		w.send(named("x").init(), failed)
		w.send(a.unload(), failed)
		w.hooks("load a", "load b", "load c", "unload c", "unload b")
		lease.Release()
		w.close()
		w.hooks("load a", "load b", "load c", "unload c", "unload b", "unload a")
		w.factoryCalls(3)
	})
}

func TestScenario23CloseDuringAHook(t *testing.T) {
	a := named("a")
	for _, hooks := range [][]string{{"load a"}, {"load a", "reconfigure a"}} {
		inBubble(t, func(t *testing.T, w *world) {
			w.once(hooks[len(hooks)-1], func(ctx context.Context) error { <-ctx.Done(); return nil })
			if len(hooks) > 1 {
				w.load(a)
			}
			w.start(t.Context(), a.at(1, "").init(), failed)
			w.start(t.Context(), a.next("b", 1).init(), failed)
			w.close()
			w.hooks(append(hooks, "unload a")...)
			w.factoryCalls(1)
			synctest.Wait()
		})
	}
}

func TestCloseGivesUpAtItsDeadline(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		w.load(named("a"), named("b"), named("c"), named("d"))
		lease := w.lease(named("b"))
		resume := w.hold("unload a")
		cancelled := make(chan struct{})
		w.once("unload d", func(ctx context.Context) error { <-ctx.Done(); close(cancelled); return nil })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := w.store.Close(ctx)
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		w.mentions(err.Error(), `"a" has not unloaded, because its Unload`, `"b" has not unloaded, because a batch`, `"d"`)
		<-cancelled
		synctest.Wait()
		w.states("a unloading", "b draining", "c not loaded", "d not loaded")
		lease.Release()
		settle(resume)
	})
}

func TestScenario28LoadOutlivesItsCall(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		a := named("a")
		w.once("load a", func(ctx context.Context) error { time.Sleep(25 * time.Second); return ctx.Err() })
		for _, want := range []status{ok, failed, ok} {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			w.start(ctx, a.init(), want)
			<-ctx.Done()
			cancel()
		}
		w.serves(a, "a=0")
		w.hooks("load a")
	})
}

func TestInterruptCancelsHooksAndKeepsInstancesInService(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		a, b, c := named("a"), named("b"), named("c")
		w.load(a, b)
		for _, hook := range []string{"reconfigure b", "load c"} {
			w.once(hook, func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}
		w.start(t.Context(), b.at(1, "").init(), failed)
		w.start(t.Context(), c.init(), failed)
		w.start(t.Context(), c.unload(), failed)
		settle(w.store.Interrupt)
		w.states("a ready", "b not loaded", "c not loaded")
		w.serves(a, "a=0")
		w.send(named("d").init(), failed)
	})
}
