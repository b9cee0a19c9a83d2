package resource_test

import (
	"fmt"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/resource"
)

func (w *world) loadMany(n int) (refs []resource.Reference) {
	for i := range n {
		p := named(fmt.Sprint("resource", i))
		w.load(p)
		refs = append(refs, p.reference())
	}
	return refs
}

func (w *world) borrow(lease *resource.Lease, refs []resource.Reference) {
	if !w.store.Acquire(lease, refs) || lease.Value(0) == nil {
		w.t.Error("missed")
	}
	lease.Release()
}

func TestReusedLeaseDoesNotAllocate(t *testing.T) {
	w := newWorld(t)
	refs := w.loadMany(10)
	missing := append(refs[:10:10], named("absent").reference())
	var lease resource.Lease
	if n := testing.AllocsPerRun(100, func() { w.borrow(&lease, refs); w.store.Acquire(&lease, missing) }); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}

func TestLeaseCanBeReusedForOtherResourcesAndStores(t *testing.T) {
	first, second := newWorld(t), newWorld(t)
	a, b := named("a"), named("b")
	first.load(a, b)
	second.load(b.at(0, "value=2"))
	var lease resource.Lease
	for _, use := range []struct {
		world *world
		proxy proxy
		want  string
	}{{first, a, "a=0"}, {first, b, "b=0"}, {second, b, "b=2"}} {
		if !use.world.store.Acquire(&lease, references(use.proxy)) || fmt.Sprint(lease.Value(0)) != use.want {
			t.Errorf("did not get %s", use.want)
		}
		lease.Release()
	}
}

func TestAcquisitionOvertakenByAnUnloadMisses(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a)
	if w.store.AcquireAcross(a.reference(), func() { w.unload(a) }) {
		t.Error("an unloaded instance was leased")
	}
	w.hooks("load a", "unload a")
}

func BenchmarkAcquire(b *testing.B) {
	for _, n := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint("resources=", n), func(b *testing.B) {
			w := newWorld(b)
			refs := w.loadMany(n)
			var lease resource.Lease
			for b.Loop() {
				w.borrow(&lease, refs)
			}
		})
	}
}

func BenchmarkAcquireOneInstance(b *testing.B) {
	for _, n := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint("jobs_per_core=", n), func(b *testing.B) {
			w := newWorld(b)
			refs := w.loadMany(1)
			b.SetParallelism(n)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				var lease resource.Lease
				for pb.Next() {
					w.borrow(&lease, refs)
				}
			})
		})
	}
}

func BenchmarkKeepAlive(b *testing.B) {
	for _, n := range []int{1, 1000} {
		b.Run(fmt.Sprint("resources=", n), func(b *testing.B) {
			w := newWorld(b)
			w.loadMany(n)
			r := named("resource0").init()
			for b.Loop() {
				if status := w.store.Execute(b.Context(), r, nil).GetStatus(); status != ok {
					b.Fatal(status)
				}
			}
		})
	}
}
