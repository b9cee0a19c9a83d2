package resource_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/proto/companionpb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	status  = companionpb.ResourceStatus
	request = companionpb.ResourceExecuteRequest
)

const (
	ok          = companionpb.ResourceStatus_RESOURCE_STATUS_OK
	failed      = companionpb.ResourceStatus_RESOURCE_STATUS_ERROR
	noClass     = companionpb.ResourceStatus_RESOURCE_STATUS_NOT_FOUND
	notReady    = companionpb.ResourceStatus_RESOURCE_STATUS_NOT_INITIALIZED
	unsupported = companionpb.ResourceStatus_RESOURCE_STATUS_UNSUPPORTED
	stale       = companionpb.ResourceStatus_RESOURCE_STATUS_STALE_INCARNATION
)

// proxy is the worker's side of a resource: it makes the commands and the reference.
type proxy struct {
	id, class, alias string
	// label is one letter, and is also the incarnation's id.
	label                  string
	ig, cg                 uint64
	static, dynamic, extra string
	on                     []proxy
}

func named(id string) proxy { return proxy{id: id, class: "node", label: id[:1]} }

func (p proxy) next(label string, ig uint64) proxy { p.label, p.ig, p.cg = label, ig, 0; return p }
func (p proxy) at(cg uint64, dynamic string) proxy { p.cg, p.dynamic = cg, dynamic; return p }
func (p proxy) with(static string) proxy           { p.static = static; return p }
func (p proxy) as(alias string) proxy              { p.alias = alias; return p }
func (p proxy) of(class string) proxy              { p.class = class; return p }
func (p proxy) needs(on ...proxy) proxy            { p.on = on; return p }
func (p proxy) child(id string) proxy              { return named(id).needs(p.as("parent")) }

func (p proxy) reference() resource.Reference {
	return resource.Reference{ID: p.id, Incarnation: guid.GUID{First: uint64(p.label[0]), Second: 1 << 32}, Generation: p.cg}
}

func (p proxy) init() *request {
	var on strings.Builder
	for _, d := range p.on {
		fmt.Fprintf(&on, "{resource_id=%q;incarnation_id=%q;configuration_generation=%du", d.id, d.reference().Incarnation, d.cg)
		if d.alias != "" {
			fmt.Fprintf(&on, ";alias=%q", d.alias)
		}
		on.WriteString("};")
	}
	return command(p.id, companionpb.ResourceCommand_RESOURCE_COMMAND_INIT, fmt.Sprintf(
		`{spec={parameters={companion_resource_class=%q;label=%q;%s};dependencies={CompanionManager={}}};dynamic_spec={parameters={%s}};
		incarnation_id=%q;incarnation_generation=%du;configuration_generation=%du;dependencies=[%s];%s}`,
		p.class, p.label, p.static, p.dynamic, p.reference().Incarnation, p.ig, p.cg, &on, p.extra))
}

func (p proxy) unload() *request {
	return command(p.id, companionpb.ResourceCommand_RESOURCE_COMMAND_UNLOAD, fmt.Sprintf("{incarnation_id=%q}", p.reference().Incarnation))
}

func command(id string, kind companionpb.ResourceCommand, argument string) *request {
	return &request{
		RequestId:  &companionpb.Guid{First: new(uint64(7)), Second: new(uint64(8))},
		ResourceId: &id, Command: &kind, Argument: []byte(argument),
	}
}

// world is a store with the class "node", whose hooks can be watched, held up and failed.
type world struct {
	t       testing.TB
	store   *resource.Store
	metrics *monitor.Metrics
	made    atomic.Int64

	mu     sync.Mutex
	events []string
	during map[string]func(context.Context) error
	log    bytes.Buffer
}

func newWorld(t testing.TB, components ...flow.Component) *world {
	w := &world{t: t, metrics: monitor.NewMetrics(monitor.Options{}), during: map[string]func(context.Context) error{}}
	var registry driver.Registry
	flow.Bundle(append(components, flow.ResourceClassOf(w.newNode))...).Register(&registry)
	process := driver.Process{Logger: slog.New(slog.NewTextHandler(&w.log, nil))}
	services, err := host.Start(t.Context(), registry.Modules, process, w.metrics)
	if err != nil {
		t.Fatal(err)
	}
	w.store = resource.NewStore(registry.ResourceClasses, services)
	t.Cleanup(w.close)
	return w
}

func (w *world) close() {
	if err := w.store.Close(context.Background()); err != nil {
		w.t.Error(err)
	}
}

// send returns the error's text.
func (w *world) send(r *request, want status) string {
	w.t.Helper()
	return w.sendWithin(context.Background(), r, want)
}

func (w *world) sendWithin(ctx context.Context, r *request, want status) string {
	w.t.Helper()
	response := w.store.Execute(ctx, r, nil)
	text := response.GetError().GetMessage()
	if response.GetStatus() != want || response.Status == nil {
		w.t.Errorf("%s: got %v (%s), want %v", r.GetArgument(), response.GetStatus(), text, want)
	}
	if response.GetRequestId().GetFirst() != 7 || response.GetRequestId().GetSecond() != 8 {
		w.t.Errorf("the request id came back as %v", response.GetRequestId())
	}
	if wrong := response.GetStatus() != ok; wrong != (response.Error != nil) || wrong && (text == "" || response.GetError().GetCode() == 0) {
		w.t.Errorf("status %v came with the error %v", response.GetStatus(), response.GetError())
	}
	return text
}

func (w *world) load(proxies ...proxy) {
	w.t.Helper()
	for _, p := range proxies {
		w.send(p.init(), ok)
	}
}

func (w *world) unload(proxies ...proxy) {
	w.t.Helper()
	for _, p := range proxies {
		w.send(p.unload(), ok)
	}
}

func references(proxies ...proxy) (refs []resource.Reference) {
	for _, p := range proxies {
		refs = append(refs, p.reference())
	}
	return refs
}

func (w *world) lease(proxies ...proxy) *resource.Lease {
	w.t.Helper()
	lease := &resource.Lease{}
	if !w.store.Acquire(lease, references(proxies...)) {
		w.t.Fatalf("%v missed", references(proxies...))
	}
	return lease
}

func (w *world) serves(p proxy, want string) {
	w.t.Helper()
	lease := w.lease(p)
	defer lease.Release()
	if got := fmt.Sprint(lease.Value(0)); got != want || lease.Class(0) != p.class {
		w.t.Errorf("got %s of class %s, want %s", got, lease.Class(0), want)
	}
}

func (w *world) misses(proxies ...proxy) {
	w.t.Helper()
	var lease resource.Lease
	if w.store.Acquire(&lease, references(proxies...)) {
		w.t.Errorf("%v resolved", references(proxies...))
		lease.Release()
	}
}

func (w *world) hooks(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.events, want) {
		w.t.Errorf("hooks: got %q, want %q", w.events, want)
	}
}

func (w *world) factoryCalls(want int64) {
	w.t.Helper()
	if got := w.made.Load(); got != want {
		w.t.Errorf("got %d factory calls, want %d", got, want)
	}
}

func (w *world) mentions(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q is not in: %s", part, text)
		}
	}
}

// once makes the next such hook, as in "load a", run do.
func (w *world) once(event string, do func(context.Context) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.during[event] = do
}

func (w *world) fail(event string) {
	w.once(event, func(context.Context) error { return errors.New(event + " refused") })
}

// hold makes the next such hook wait for resume.
func (w *world) hold(event string) (resume func()) {
	gate := make(chan struct{})
	w.once(event, func(context.Context) error { <-gate; return nil })
	return func() { close(gate) }
}

func (w *world) record(ctx context.Context, event string) error {
	w.mu.Lock()
	w.events = append(w.events, event)
	do := w.during[event]
	delete(w.during, event)
	w.mu.Unlock()
	if do == nil {
		return nil
	}
	return do(ctx)
}

type nodeStatic struct {
	Label string  `yson:"label"`
	Ratio float64 `yson:"ratio"`
}

type nodeDynamic struct {
	Value int64 `yson:"value"`
}

func (d nodeDynamic) Validate() error {
	if d.Value < 0 {
		return errors.New("value is negative")
	}
	return nil
}

type nodeContext = flow.ResourceContext[nodeStatic, nodeDynamic]

type node struct {
	world    *world
	rc       *nodeContext
	parent   *node
	value    atomic.Int64
	unloaded atomic.Bool
}

func (w *world) newNode() *node {
	w.made.Add(1)
	return &node{world: w}
}

func (n *node) Load(ctx context.Context, rc *nodeContext) (err error) {
	n.rc = rc
	n.value.Store(rc.Dynamic.Value)
	if n.parent, err = flow.Dependency[*node](rc, "parent"); err != nil && !errors.Is(err, flow.ErrUnbound) {
		return err
	}
	return n.world.record(ctx, "load "+rc.Static.Label)
}

func (n *node) Reconfigure(ctx context.Context, rc *nodeContext) error {
	if parent, _ := flow.Dependency[*node](rc, "parent"); parent != n.parent || rc.ID() != n.rc.ID() {
		return errors.New("the context is not that of the load")
	}
	n.value.Store(rc.Dynamic.Value)
	return n.world.record(ctx, "reconfigure "+rc.Static.Label)
}

func (n *node) Unload(ctx context.Context) error {
	n.unloaded.Store(true)
	if ctx.Err() != nil {
		n.world.t.Error("Unload got a context that had ended")
	}
	return n.world.record(ctx, "unload "+n.rc.Static.Label)
}

func (n *node) String() string {
	text := fmt.Sprintf("%s=%d", n.rc.Static.Label, n.value.Load())
	if n.unloaded.Load() {
		text = "unloaded"
	}
	if n.parent != nil {
		text += "<" + n.parent.String()
	}
	return text
}

type bareContext = flow.ResourceContext[struct{}, struct{}]

// script is a resource that only loads.
type script func(context.Context, *bareContext) error

func (s script) Load(ctx context.Context, rc *bareContext) error { return s(ctx, rc) }
func (script) Unload(context.Context) error                      { return nil }

func scripted(class string, load script) flow.Component {
	return flow.ResourceClass(class, func() script { return load })
}
