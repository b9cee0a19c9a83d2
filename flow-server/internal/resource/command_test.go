package resource_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/proto/companionpb"
)

const (
	initCommand   = companionpb.ResourceCommand_RESOURCE_COMMAND_INIT
	unloadCommand = companionpb.ResourceCommand_RESOURCE_COMMAND_UNLOAD
)

func TestScenario13BadCommands(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.send(named("a").of("Node").init(), noClass), `"Node"`, `did you mean "node"`)
	w.send(command("b", 100, string(named("b").init().GetArgument())), unsupported)
	w.mentions(w.send(command("b", unloadCommand, "{}"), failed), "incarnation_id is missing")
	w.send(command("b", unloadCommand, ""), failed)
	const specs = `spec={};dynamic_spec={};`
	const valid = specs + `incarnation_id="1-2-3-4";`
	const reference = `incarnation_id="1-2-3-5";resource_id=`
	for argument, want := range map[string]string{
		``:                                "there is none",
		`[]`:                              "expected a map",
		`{spec=`:                          "bad init argument",
		`{dynamic_spec={}}`:               "spec is missing",
		`{spec={};dynamic_spec=#}`:        "dynamic_spec is missing",
		`{spec=[]}`:                       "spec: expected",
		`{` + specs + `}`:                 "incarnation_id is missing",
		`{` + specs + `incarnation_id=x}`: "invalid GUID",
		`{` + valid + `incarnation_generation=-1}`:                                        "incarnation_generation",
		`{` + valid + `configuration_generation="1"}`:                                     "configuration_generation",
		`{` + valid + `dependencies={}}`:                                                  "dependencies: expected",
		`{` + valid + `dependencies=[{}]}`:                                                "dependencies/0: resource_id is missing",
		`{` + valid + `dependencies=[{` + reference + `b}]}`:                              "depends on itself",
		`{` + valid + `dependencies=[{` + reference + `c};{` + reference + `d;alias=c}]}`: `the alias "c"`,
	} {
		w.mentions(w.send(command("b", initCommand, argument), failed), want)
	}
	w.mentions(w.send(command("c", initCommand, `{`+valid+`}`), failed), "companion_resource_class")
	w.factoryCalls(0)
	w.load(named("b")) // No malformed command has fenced the id.
}

func parse(t *testing.T, text string) *yson.Node {
	t.Helper()
	tree, err := yson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestSpellingOfAnInitDoesNotMatter(t *testing.T) {
	w := newWorld(t)
	a := named("a").with("ratio=%nan").at(1, "")
	w.load(a)
	respelled := `{configuration_generation=1;incarnation_id="01-0-0-061";dynamic_spec={parameters={}};newer_key=1;resource_revision=#;
		spec={dependencies={CompanionManager={}};parameters={ratio=%nan;label=a;companion_resource_class=node}}}`
	binary, err := yson.MarshalFormat(parse(t, respelled), yson.FormatBinary)
	if err != nil {
		t.Fatal(err)
	}
	w.send(command("a", initCommand, respelled), ok)
	w.send(command("a", initCommand, string(binary)), ok)
	w.hooks("load a")
}

func TestParametersAreCheckedBeforeTheFactoryRuns(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.send(named("a").with("ratio=[]").at(0, "value={}").init(), failed), "static parameters: ratio", "dynamic parameters: value")
	w.factoryCalls(0)
}

func TestUnknownParametersAreLoggedByName(t *testing.T) {
	w := newWorld(t)
	w.load(named("a").with(`ratoi=hunter2;keep_alive_interval="1s";init_backoff={invocation_count=1}`).at(0, "valeu=hunter2"))
	log := w.log.String()
	w.mentions(log, "parameter=ratoi", "parameter=valeu")
	if strings.Count(log, "unknown") != 2 || strings.Contains(log, "hunter2") {
		t.Errorf("got %s", log)
	}
}

type limits struct {
	Size    int           `yson:"size"`
	Timeout time.Duration `yson:"timeout"`
	Tree    *yson.Node    `yson:"tree"`
}

func (l *limits) SetDefaults() { l.Size, l.Timeout = 4, time.Second }

func (l *limits) Validate() error {
	if 100/l.Size < 1 {
		return errors.New("size is over 100")
	}
	return nil
}

type pool struct{ static, dynamic limits }

func (*pool) Unload(context.Context) error { return nil }

func (p *pool) Load(_ context.Context, rc *flow.ResourceContext[limits, *limits]) error {
	p.static, p.dynamic = rc.Static, *rc.Dynamic
	if tree := rc.Static.Tree; tree != nil {
		tree.Delete("key")
	}
	return nil
}

func TestParametersOverlayTheirDefaults(t *testing.T) {
	w := newWorld(t, flow.ResourceClassOf(func() *pool { return &pool{} }))
	p := named("p").of("pool").with(`timeout="10s";tree={key=1}`).at(0, "size=8")
	w.load(p, p) // The second would conflict if the edit of the tree had reached the store.
	lease := w.lease(p)
	defer lease.Release()
	if got := lease.Value(0).(*pool); got.static.Size != 4 || got.static.Timeout != 10*time.Second || got.dynamic != (limits{8, time.Second, nil}) {
		t.Errorf("got %+v", got)
	}
}

func TestDecodeForACheck(t *testing.T) {
	var registry driver.Registry
	flow.ResourceClassOf(func() *pool { panic("the factory ran") }).Register(&registry)
	class := &registry.ResourceClasses[0]
	for _, c := range []struct {
		decode     func(*driver.ResourceClass, *yson.Node) driver.Parameters
		text, fail string
		unknown    []string
	}{
		{resource.DecodeStatic, `{companion_resource_class=pool;init_backoff={};sise=1}`, "", []string{"sise"}},
		{resource.DecodeDynamic, `{init_backoff={}}`, "", []string{"init_backoff"}},
		{resource.DecodeDynamic, `[1]`, "", nil},
		{resource.DecodeStatic, `{size=[]}`, "size: ", nil},
		{resource.DecodeStatic, `{size=101}`, "size is over 100", nil},
		{resource.DecodeDynamic, `{size=0}`, "divide by zero", nil},
	} {
		got := c.decode(class, parse(t, c.text))
		var unknown []string
		for _, key := range got.Unknown {
			unknown = append(unknown, key.Path...)
		}
		if !slices.Equal(unknown, c.unknown) || (got.Err == nil) != (c.fail == "") || got.Err != nil && !strings.Contains(got.Err.Error(), c.fail) {
			t.Errorf("%s: got %v, %v", c.text, unknown, got.Err)
		}
	}
}

func FuzzExecute(f *testing.F) {
	d := named("d")
	for _, r := range []*request{d.init(), d.unload(), d.at(1, "value=1").init(), d.child("r").init()} {
		f.Add(r.GetResourceId(), int32(r.GetCommand()), r.GetArgument())
	}
	f.Fuzz(func(t *testing.T, id string, kind int32, argument []byte) {
		w := newWorld(t)
		w.load(d)
		r := command(id, companionpb.ResourceCommand(kind), string(argument))
		first := w.store.Execute(t.Context(), r, nil)
		if text := w.send(r, first.GetStatus()); !utf8.ValidString(text) {
			t.Errorf("got %q", text)
		}
	})
}

// open takes its parameters whole.
type open struct {
	rc *flow.ResourceContext[*yson.Node, map[string]any]
}

func (*open) Unload(context.Context) error { return nil }

func (o *open) Load(_ context.Context, rc *flow.ResourceContext[*yson.Node, map[string]any]) error {
	o.rc = rc
	return nil
}

func TestUntypedParametersTakeEveryKey(t *testing.T) {
	var o open
	w := newWorld(t, flow.ResourceClassOf(func() *open { return &o }))
	w.load(named("a").of("open").at(0, "colour=red"))
	if !o.rc.Static.Equal(parse(t, "{companion_resource_class=open;label=a}")) || o.rc.Dynamic["colour"] != "red" || strings.Contains(w.log.String(), "unknown") {
		t.Errorf("got %+v and %v, with the log %s", o.rc.Static, o.rc.Dynamic, &w.log)
	}
}

func TestParameterErrorsQuoteNoValue(t *testing.T) {
	w := newWorld(t, flow.ResourceClassOf(func() *pool { return &pool{} }))
	if text := w.send(named("a").of("pool").with("size=hunter2;timeout=hunter2").init(), failed); strings.Contains(text, "hunter2") {
		t.Errorf("got %s", text)
	}
}
