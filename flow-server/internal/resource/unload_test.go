package resource_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// A call that waited for the Unload would leave the bubble deadlocked, which fails the test.
func TestHungUnloadStopsNoBatchAndNoCommand(t *testing.T) {
	a := named("a")
	b := a.next("b", 1)
	for name, letGo := range map[string]func(*world){
		"replacement": func(w *world) { w.load(a, b) },
		"unload command": func(w *world) {
			w.load(a)
			w.unload(a)
		},
		"last lease": func(w *world) {
			w.load(a)
			defer w.lease(a).Release()
			w.load(b)
		},
		"failed load": func(w *world) {
			w.fail("load a")
			w.send(a.init(), failed)
		},
		"failed reconfigure": func(w *world) {
			w.load(a)
			w.fail("reconfigure a")
			w.send(a.at(1, "").init(), failed)
		},
		"last dependent": func(w *world) {
			w.load(a, a.child("r"), b)
			w.unload(named("r"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(_ *testing.T, w *world) {
				defer w.hold("unload a")()
				letGo(w)
				w.load(b, b.at(1, "value=1"))
				w.serves(b.at(1, ""), "b=1")
			})
		})
	}
}

func TestSlowUnloadEndsBeforeTheNextLoad(t *testing.T) {
	a := named("a")
	for _, dropped := range [][]proxy{nil, {a}} {
		inBubble(t, func(_ *testing.T, w *world) {
			w.once("unload a", func(ctx context.Context) error {
				time.Sleep(1500 * time.Millisecond)
				return w.record(ctx, "a is free")
			})
			w.load(a)
			w.unload(dropped...)
			w.load(a.next("b", 1))
			w.hooks("load a", "unload a", "a is free", "load b")
		})
	}
}

func TestHungUnloadKeepsOnlyItsOwnDependencies(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		base, other := named("base"), named("other")
		hung := base.child("hung")
		w.load(base, hung, other, named("top").needs(hung, other))
		resume := w.hold("unload h")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := w.store.Close(ctx)
		if err == nil {
			t.Fatal("Close did not fail")
		}
		w.mentions(err.Error(), `"hung" has not unloaded, because its Unload`, `"base" has not unloaded, because its dependents ["hung"]`)
		w.states("base draining", "hung unloading", "other not loaded", "top not loaded")
		synctest.Wait()
		w.mentions(w.log.String(), "Unload has not returned")
		settle(resume)
		w.states("base not loaded", "hung not loaded", "other not loaded", "top not loaded")
	})
}

func TestNoLoadBeginsAfterAnInterruptedWaitForAnUnload(t *testing.T) {
	inBubble(t, func(t *testing.T, w *world) {
		a := named("a")
		w.load(a)
		defer w.hold("unload a")()
		w.unload(a)
		w.start(t.Context(), a.next("b", 1).init(), failed)
		w.store.Interrupt()
		synctest.Wait()
		w.factoryCalls(1)
	})
}
