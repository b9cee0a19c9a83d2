package resource_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
)

// Each resource may depend on those before it.
var graph = []string{"a", "b", "c"}

const badValue = "value=-1"

// erratic makes the commands of a worker whose messages come late, twice and in conflict.
type erratic struct {
	random *rand.Rand
	past   [][]proxy
}

func newErratic(seed uint64) *erratic {
	e := &erratic{random: rand.New(rand.NewPCG(seed, 0))}
	for _, id := range graph {
		e.past = append(e.past, []proxy{named(id).of("audited")})
	}
	return e
}

func (e *erratic) recent(i int) proxy {
	past := e.past[i]
	if e.random.IntN(6) > 0 {
		return past[len(past)-1]
	}
	return past[max(0, len(past)-1-e.random.IntN(4))]
}

func (e *erratic) some(n int) (proxies []proxy) {
	for i := range n {
		if e.random.IntN(3) > 0 {
			proxies = append(proxies, e.recent(i))
		}
	}
	return proxies
}

func (e *erratic) command() *step {
	i := e.random.IntN(len(graph))
	p := e.recent(i)
	switch e.random.IntN(24) {
	case 0:
		return &step{proxy: p, unloads: true}
	case 1:
		return &step{proxy: p.with("ratio=1.")}
	case 2:
		return &step{proxy: p.at(p.cg+e.random.Uint64N(2), badValue)}
	case 3, 4:
		p = p.next(string(rune('a'+e.random.IntN(4))), p.ig+1)
	case 5, 6, 7:
		p = p.at(p.cg+1+e.random.Uint64N(2), fmt.Sprint("value=", e.random.IntN(3)))
	case 8, 9, 10, 11:
		p = p.needs(e.some(i)...)
	default:
		return &step{proxy: p}
	}
	e.past[i] = append(e.past[i], p)
	return &step{proxy: p}
}

func (c *step) request() *request {
	if c.unloads {
		return c.unload()
	}
	return c.init()
}

// audit watches the promises made to user code: one unload for each instance, never under a lease
// or beside another hook, and dependents first.
type audit struct {
	t    *testing.T
	hook func(id string) error

	mu   sync.Mutex
	made int
	live map[int]bool
}

type audited struct {
	audit  *audit
	serial int
	needs  []*audited
	// users counts leases and dependents.
	users            atomic.Int64
	inHook, unloaded atomic.Bool
}

func newAudit(t *testing.T, hook func(id string) error) (*audit, *world) {
	a := &audit{t: t, hook: hook, live: map[int]bool{}}
	return a, newWorld(t, flow.ResourceClassOf(func() *audited {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.made++
		a.live[a.made] = true
		return &audited{audit: a, serial: a.made}
	}))
}

func (a *audit) expectLive(want []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := slices.Sorted(maps.Keys(a.live)); !slices.Equal(got, want) {
		a.t.Errorf("live instances: got %v, want %v", got, want)
	}
}

func (r *audited) use(delta int64) {
	if r.users.Add(delta); r.unloaded.Load() {
		r.audit.t.Errorf("instance %d was held after it unloaded", r.serial)
	}
}

func (r *audited) Load(ctx context.Context, rc *nodeContext) error {
	for _, id := range graph {
		if d, err := flow.Dependency[*audited](rc, id); err == nil {
			d.use(1)
			r.needs = append(r.needs, d)
		}
	}
	return r.Reconfigure(ctx, rc)
}

func (r *audited) Reconfigure(_ context.Context, rc *nodeContext) error {
	if r.inHook.Swap(true) || r.unloaded.Load() {
		r.audit.t.Errorf("instance %d ran a hook beside another, or after it unloaded", r.serial)
	}
	defer r.inHook.Store(false)
	return r.audit.hook(rc.ID())
}

func (r *audited) Unload(context.Context) error {
	if r.unloaded.Swap(true) || r.users.Load() != 0 || r.inHook.Load() {
		r.audit.t.Errorf("instance %d unloaded twice, or while in use", r.serial)
	}
	for _, d := range r.needs {
		d.use(-1)
	}
	r.audit.mu.Lock()
	defer r.audit.mu.Unlock()
	delete(r.audit.live, r.serial)
	return nil
}

// borrowAudited returns no release function on a miss.
func borrowAudited(w *world, proxies []proxy) (held []*audited, release func()) {
	var lease resource.Lease
	if !w.store.Acquire(&lease, references(proxies...)) {
		return nil, nil
	}
	for i := range proxies {
		held = append(held, lease.Value(i).(*audited))
		held[i].use(1)
	}
	return held, func() {
		for _, r := range held {
			r.use(-1)
		}
		lease.Release()
	}
}

// lockstep moves a store and the model through one history. Hooks stay open until it ends them, so
// commands, hooks and leases overlap in an order that the seed decides.
type lockstep struct {
	*erratic
	t        *testing.T
	world    *world
	audit    *audit
	model    *model
	gates    map[string]chan error
	answers  map[*step]*atomic.Pointer[status]
	releases []func()
}

func newLockstep(t *testing.T, seed uint64, rules map[string]int) *lockstep {
	l := &lockstep{
		erratic: newErratic(seed), t: t, model: &model{slots: map[string]*slot{}, rules: rules},
		gates: map[string]chan error{}, answers: map[*step]*atomic.Pointer[status]{},
	}
	for _, id := range graph {
		l.gates[id], l.model.slots[id] = make(chan error), &slot{}
	}
	l.audit, l.world = newAudit(t, func(id string) error { return <-l.gates[id] })
	return l
}

func (l *lockstep) submit() {
	c, answer := l.command(), &atomic.Pointer[status]{}
	l.answers[c] = answer
	l.model.submit(c)
	go func() { answer.Store(l.world.store.Execute(context.Background(), c.request(), nil).Status) }()
}

func (l *lockstep) endHook() {
	id := graph[l.random.IntN(len(graph))]
	if s := l.model.slots[id]; s.busy != nil {
		var err error
		if l.random.IntN(4) == 0 {
			err = errors.New("refused")
		}
		l.model.finish(s, err == nil)
		l.gates[id] <- err
	}
}

func (l *lockstep) acquire() {
	proxies := l.some(len(graph))
	want, all := l.model.resolveAll(proxies)
	got, release := borrowAudited(l.world, proxies)
	if all != (release != nil) || all && !slices.EqualFunc(got, want, func(r *audited, o *object) bool { return r.serial == o.serial }) {
		l.t.Errorf("acquiring %v: got %v, want %v", references(proxies...), got, want)
	}
	if release != nil {
		l.releases, l.model.leases = append(l.releases, release), append(l.model.leases, want)
	}
}

func (l *lockstep) release() {
	if len(l.releases) > 0 {
		i := l.random.IntN(len(l.releases))
		l.releases[i]()
		l.releases, l.model.leases = slices.Delete(l.releases, i, i+1), slices.Delete(l.model.leases, i, i+1)
	}
}

func (l *lockstep) compare() {
	synctest.Wait()
	l.audit.expectLive(l.model.live())
	for c, answer := range l.answers {
		got := answer.Load()
		if (got == nil) != (c.answer == nil) || got != nil && *got != *c.answer {
			l.t.Errorf("%s: got %v, want %v", c.request().GetArgument(), got, c.answer)
		}
		if got != nil {
			delete(l.answers, c)
		}
	}
}

// run ends with a shutdown in the middle of whatever is going on.
func (l *lockstep) run(steps int) {
	moves := []func(){l.submit, l.submit, l.submit, l.endHook, l.endHook, l.endHook, l.acquire, l.release}
	for i := 0; i < steps && !l.t.Failed(); i++ {
		moves[l.random.IntN(len(moves))]()
		l.compare()
	}
	go l.world.close()
	synctest.Wait()
	for _, gate := range l.gates {
		close(gate)
	}
	for _, release := range l.releases {
		release()
	}
	synctest.Wait()
	l.audit.expectLive(nil)
	for c, answer := range l.answers {
		if got := answer.Load(); got == nil || *got != failed {
			l.t.Errorf("%s at shutdown: got %v", c.request().GetArgument(), got)
		}
	}
}

func TestRandomHistoriesFollowTheModel(t *testing.T) {
	rules := map[string]int{}
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newLockstep(t, seed, rules).run(300) })
		})
	}
	if len(rules) != ruleCount {
		t.Errorf("the histories met %d of %d rules: %v", len(rules), ruleCount, rules)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(uint64(1 << 32))
	f.Fuzz(func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) { newLockstep(t, seed, map[string]int{}).run(300) })
	})
}

// The lockstep cannot interrupt an acquisition or a release half way; free-running goroutines can.
func TestRacingCommandsLeasesAndCloseKeepThePromises(t *testing.T) {
	var hooks, leases atomic.Int64
	for seed := range uint64(10) {
		a, w := newAudit(t, func(string) error {
			if runtime.Gosched(); hooks.Add(1)%5 == 0 {
				return errors.New("refused")
			}
			return nil
		})
		var wanted atomic.Pointer[[]proxy]
		wanted.Store(new([]proxy))
		var stop atomic.Bool
		var racers sync.WaitGroup
		commands := make(chan *request)
		for range 4 {
			racers.Go(func() {
				for r := range commands {
					w.store.Execute(t.Context(), r, nil)
					w.store.Status()
				}
			})
			racers.Go(func() {
				for n := 0; !stop.Load(); n++ {
					if held, release := borrowAudited(w, *wanted.Load()); release != nil {
						leases.Add(int64(len(held)))
						release()
					}
					if n%16 == 0 {
						runtime.Gosched()
					}
				}
			})
		}
		worker := newErratic(seed)
		for range 300 {
			commands <- worker.command().request()
			wanted.Store(new(worker.some(len(graph))))
		}
		w.close()
		a.expectLive(nil)
		stop.Store(true)
		close(commands)
		racers.Wait()
	}
	if hooks.Load() == 0 || leases.Load() == 0 {
		t.Errorf("only %d hooks and %d leases", hooks.Load(), leases.Load())
	}
}
