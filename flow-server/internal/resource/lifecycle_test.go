package resource_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
)

func TestScenario01RepeatedInitLoadsOnce(t *testing.T) {
	w := newWorld(t)
	a := named("alpha").with("ratio=0.5").at(0, "value=7")
	w.factoryCalls(0)
	w.load(a, a)
	w.serves(a, "a=7")
	w.hooks("load a")
	w.factoryCalls(1)
	lease := w.lease(a)
	defer lease.Release()
	if rc := lease.Value(0).(*node).rc; rc.ID() != "alpha" || rc.Static != (nodeStatic{"a", 0.5}) {
		t.Errorf("loaded as %s with %+v", rc.ID(), rc.Static)
	}
}

func TestScenario02IDsOfOneClassAreIndependent(t *testing.T) {
	w := newWorld(t)
	a, b := named("a").at(0, "value=1"), named("b").at(0, "value=2")
	w.load(a, b)
	w.serves(a, "a=1")
	w.unload(a)
	w.serves(b, "b=2")
}

func TestScenario03ReconfigureKeepsTheInstance(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a, a.at(1, ""), a.at(1, ""))
	w.misses(a)
	w.serves(a.at(1, ""), "a=0")
	w.load(a.at(5, "value=3"))
	w.serves(a.at(5, ""), "a=3")
	w.hooks("load a", "reconfigure a", "reconfigure a")
	w.factoryCalls(1)
}

func TestScenario04OlderConfigurationIsIgnored(t *testing.T) {
	w := newWorld(t)
	a := named("a").at(2, "value=2")
	w.load(a, a.at(1, "value=1").with("ratio=1."))
	w.serves(a, "a=2")
	w.hooks("load a")
}

func TestScenario05ConflictingSpecIsRefused(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	revised := a
	revised.extra = "resource_revision={revision_id=1}"
	w.load(a)
	for _, conflict := range []proxy{a.with("ratio=1."), a.at(1, "").with("ratio=1."), a.at(0, "value=1"), revised} {
		w.send(conflict.init(), failed)
	}
	w.serves(a, "a=0")
	w.hooks("load a")
}

func TestScenario06UnloadRetiresTheIncarnation(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a)
	w.unload(a, a)
	w.misses(a)
	w.send(a.init(), stale)
	w.send(a.next("a", 2).init(), stale)
	w.load(a.next("b", 1))
	w.serves(a.next("b", 1), "b=0")
	w.hooks("load a", "unload a", "load b")
}

func TestScenario07UnloadBeforeInitFences(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.unload(a)
	for _, late := range []proxy{a, a.next("a", 2), a.next("b", 0)} {
		w.send(late.init(), stale)
	}
	w.load(a.next("b", 1))
	w.hooks("load b")
}

func TestScenario08NewerIncarnationWins(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a, a.next("c", 2))
	w.send(a.next("b", 1).init(), stale)
	w.send(a.next("b", 2).init(), stale)
	w.unload(a)
	w.misses(a)
	w.serves(a.next("c", 2), "c=0")
	w.hooks("load a", "unload a", "load c")
}

func TestScenario09UnloadOfAnotherIncarnationIsForgotten(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a)
	w.unload(a.next("b", 1))
	w.serves(a, "a=0")
	w.load(a.next("b", 1))
	w.serves(a.next("b", 1), "b=0")
}

func TestScenario10HigherGenerationOfOneIDIsANewIncarnation(t *testing.T) {
	w := newWorld(t)
	first := named("a").next("a", 1).at(2, "value=1")
	second := first.next("a", 2).with("ratio=1.")
	w.load(first, second)
	w.misses(first)
	w.serves(second, "a=1")
	w.hooks("load a", "unload a", "load a")
}

func TestScenario11FailedLoadIsUnloadedAndBindsNothing(t *testing.T) {
	w := newWorld(t)
	b := named("r").next("b", 3)
	w.fail("load b")
	w.mentions(w.send(b.init(), failed), `"r"`, `"node"`, "load b refused")
	w.misses(b)
	w.send(b.next("a", 2).init(), stale)
	w.load(b.with("ratio=1."))
	w.serves(b, "b=0")
	w.hooks("load b", "unload b", "load b")
}

func TestScenario12FailedReconfigureLeavesService(t *testing.T) {
	a := named("a").at(1, "")
	for name, next := range map[string]struct {
		proxy proxy
		want  status
	}{
		"new generation":   {a.at(2, ""), ok},
		"old generation":   {a, ok},
		"older generation": {a.at(0, ""), notReady},
		"other spec":       {a.at(2, "").with("ratio=1."), failed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.load(a)
			w.fail("reconfigure a")
			w.mentions(w.send(a.at(2, "").init(), failed), "reconfigure a refused")
			w.misses(a)
			w.misses(a.at(2, ""))
			w.hooks("load a", "reconfigure a", "unload a")
			if w.send(next.proxy.init(), next.want); next.want == ok {
				w.serves(next.proxy, "a=0")
				w.hooks("load a", "reconfigure a", "unload a", "load a")
			}
		})
	}
}

func TestScenario14DependenciesAppearByAlias(t *testing.T) {
	w := newWorld(t)
	d, e := named("d"), named("e")
	r := named("r").needs(d.as("pool"), e)
	w.load(d, e, r)
	lease := w.lease(r, d, e)
	defer lease.Release()
	for alias, want := range map[string]any{"pool": lease.Value(1), "e": lease.Value(2), "d": nil, "CompanionManager": nil} {
		if got, err := flow.Dependency[any](lease.Value(0).(*node).rc, alias); got != want || (err == nil) != (want != nil) {
			t.Errorf("%s: got %v, %v, want %v", alias, got, err, want)
		}
	}
}

func TestScenario15DependencyMustBeInService(t *testing.T) {
	w := newWorld(t)
	d := named("d")
	w.mentions(w.send(d.child("r").init(), notReady), `dependency "d"`)
	w.factoryCalls(0)
	w.load(d.at(1, ""))
	w.send(d.child("r").init(), notReady)
	w.factoryCalls(1)
}

func TestScenario16ChangedDependencyRebuildsTheDependent(t *testing.T) {
	w := newWorld(t)
	d := named("d")
	changed, replaced := d.at(1, "value=8"), d.next("e", 1)
	w.load(d, d.child("r"), changed, changed.child("r"))
	w.serves(named("r"), "r=0<d=8")
	w.load(replaced, replaced.child("r").at(1, "value=1"))
	w.serves(named("r").at(1, ""), "r=1<e=0")
	w.hooks("load d", "load r", "reconfigure d", "unload r", "load r", "load e", "unload r", "unload d", "load r")
}

func TestScenario17UnresolvableDependencyKeepsTheInstance(t *testing.T) {
	w := newWorld(t)
	d := named("d")
	changed := d.at(1, "value=1")
	w.load(d, d.child("r"))
	w.send(changed.child("r").init(), notReady)
	w.serves(named("r"), "r=0<d=0")
	w.load(changed, changed.child("r"))
	w.send(d.child("r").init(), notReady)
	w.serves(named("r"), "r=0<d=1")
}

func TestScenario18FailedBuildReleasesItsDependencies(t *testing.T) {
	w := newWorld(t,
		flow.ResourceClass("panics", func() *node { panic("no factory today") }),
		flow.ResourceClass("nil", func() *node { return nil }),
		flow.ResourceClass("nil interface", func() flow.Resource[nodeStatic, nodeDynamic] { return nil }))
	d := named("d")
	r := d.child("r")
	w.load(d)
	for range 3 {
		w.mentions(w.send(r.of("panics").init(), failed), "no factory today")
		w.mentions(w.send(r.of("nil").init(), failed), "returned nil")
		w.mentions(w.send(r.of("nil interface").init(), failed), "returned nil")
		w.send(r.needs(d, named("missing")).init(), notReady)
		w.fail("load r")
		w.send(r.init(), failed)
	}
	w.unload(d)
	w.hooks("load d", "load r", "unload r", "load r", "unload r", "load r", "unload r", "unload d")
}

func TestScenario19LeasePostponesUnload(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	b := a.next("b", 1)
	w.load(a)
	first := w.lease(a)
	w.load(b)
	second := w.lease(b)
	w.unload(b)
	w.hooks("load a", "load b")
	second.Release()
	first.Release()
	first.Release()
	w.hooks("load a", "load b", "unload b", "unload a")
}

func TestScenario20DependentUnloadsFirst(t *testing.T) {
	d := named("d")
	r := d.child("r")
	for name, leased := range map[string][]proxy{"free": nil, "leased": {d, r}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.load(d, r)
			lease := w.lease(leased...)
			w.fail("unload r")
			w.unload(d)
			w.serves(r, "r=0<d=0")
			w.unload(r)
			lease.Release()
			w.hooks("load d", "load r", "unload r", "unload d")
			w.mentions(w.log.String(), "unload r refused")
		})
	}
}

func TestScenario24AcquisitionIsAllOrNothing(t *testing.T) {
	w := newWorld(t)
	a, b := named("a"), named("b")
	w.misses(a)
	w.load(a, b)
	w.lease(a, b).Release()
	w.misses(a, b.at(1, ""))
	w.misses(a, b.next("c", 0))
	w.unload(a)
	w.hooks("load a", "load b", "unload a")
}

func TestScenario25RunningBatchOutlivesItsGeneration(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	w.load(a)
	running := w.lease(a)
	defer running.Release()
	w.load(a.at(1, "value=1"))
	w.misses(a)
	if got := running.Value(0).(*node).String(); got != "a=1" {
		t.Errorf("the running batch sees %s", got)
	}
}

func TestScenario27FreshStoreStartsAtAnyGeneration(t *testing.T) {
	w := newWorld(t)
	d := named("d").next("d", 2).at(5, "value=1")
	r := d.child("r").at(3, "value=2")
	w.load(d, r)
	w.serves(r, "r=2<d=1")
	w.hooks("load d", "load r")
}

func TestTransitiveDependencyIsRefreshed(t *testing.T) {
	w := newWorld(t)
	a := named("a")
	changed := a.at(1, "value=6")
	c := named("b").child("c")
	w.load(a, a.child("b"), c, changed, changed.child("b"), c, c)
	w.serves(c, "c=0<b=0<a=6")
	w.hooks("load a", "load b", "load c", "reconfigure a", "load b", "unload c", "unload b", "load c")
}

func TestDependencyRebuiltAtItsOldGenerationIsRefreshed(t *testing.T) {
	w := newWorld(t)
	d := named("d")
	r := d.child("r")
	w.load(d, r)
	w.fail("reconfigure d")
	w.send(d.at(1, "value=1").init(), failed)
	w.load(r)
	w.hooks("load d", "load r", "reconfigure d")
	w.load(d, r)
	w.serves(r, "r=0<d=0")
	w.hooks("load d", "load r", "reconfigure d", "load d", "unload r", "unload d", "load r")
}

func TestBadDynamicParameterLeavesTheInstanceInService(t *testing.T) {
	w := newWorld(t)
	d := named("d")
	r := d.child("r").at(0, "value=2")
	w.load(d, r)
	w.mentions(w.send(r.at(1, "value=[oops]").init(), failed), "dynamic parameters", "value")
	w.mentions(w.send(r.at(2, "value=-1").init(), failed), "value is negative")
	w.send(r.at(2, "value=-1").needs(d.as("other")).init(), failed)
	w.serves(r, "r=2<d=0")
	w.hooks("load d", "load r")
}
