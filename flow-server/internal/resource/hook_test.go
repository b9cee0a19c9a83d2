package resource_test

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

func TestPanicIsTheErrorOfItsHook(t *testing.T) {
	w := newWorld(t)
	boom := func(context.Context) error { panic("boom") }
	d := named("d")
	r := d.child("r")
	w.load(d)
	w.once("load r", boom)
	w.mentions(w.send(r.init(), failed), "load", "boom", "hook_test.go")
	w.load(r)
	w.once("reconfigure r", boom)
	w.once("unload r", boom)
	w.mentions(w.send(r.at(1, "").init(), failed), "reconfigure", "boom")
	w.unload(d)
	w.hooks("load d", "load r", "unload r", "load r", "reconfigure r", "unload r", "unload d")
}

func TestGoexitIsTheErrorOfItsHook(t *testing.T) {
	w := newWorld(t)
	exit := func(context.Context) error {
		runtime.Goexit()
		return nil
	}
	w.once("load a", exit)
	w.once("unload a", exit)
	w.mentions(w.send(named("a").init(), failed), "load", "Goexit", "hook_test.go")
	w.hooks("load a", "unload a")
}

func TestErrorTextIsBoundedAndValid(t *testing.T) {
	w := newWorld(t)
	for _, text := range []string{"", "\xff\xfe", strings.Repeat("я", 1<<16), "x" + strings.Repeat("я", 1<<16)} {
		w.once("load a", func(context.Context) error { return errors.New(text) })
		if got := w.send(named("a").init(), failed); len(got) > 4096 || !utf8.ValidString(got) {
			t.Errorf("got %d bytes, valid: %v", len(got), utf8.ValidString(got))
		}
	}
}

func TestFactoryMustNotReturnAnInstanceInService(t *testing.T) {
	var singleton node
	w := newWorld(t, flow.ResourceClass("singleton", func() *node { return &singleton }))
	singleton.world = w
	a := named("a").of("singleton")
	w.load(a)
	w.mentions(w.send(named("b").of("singleton").init(), failed), `already in service as resource "a"`, "new object")
	w.serves(a, "a=0")

	lease := w.lease(a)
	w.mentions(w.send(a.next("c", 1).init(), failed), "already in service")
	w.hooks("load a")
	lease.Release()
	w.load(a.next("c", 1))
	w.hooks("load a", "unload a", "load c")
}

type stateless struct{}

func (*stateless) Load(context.Context, *bareContext) error { return nil }
func (*stateless) Unload(context.Context) error             { return nil }

func TestHarmlessSharingIsAllowed(t *testing.T) {
	fake := new(42)
	w := newWorld(t,
		flow.ResourceClassOf(func() *stateless { return &stateless{} }),
		driver.ResourceClass{Name: "fake", Type: reflect.TypeOf(fake), New: func() any { return fake }})
	b := named("b").of("fake").with("anything=[]")
	w.load(named("a").of("fake"), b, b.at(1, "value=x"), named("c").of("stateless"), named("d").of("stateless"))
	lease := w.lease(b.at(1, ""))
	defer lease.Release()
	if lease.Value(0) != fake {
		t.Errorf("got %v", lease.Value(0))
	}
}

func TestClientsComeFromAModule(t *testing.T) {
	var plain, secure *http.Client
	class := scripted("caller", func(_ context.Context, rc *bareContext) error {
		plain, secure = rc.HTTPClient(), rc.HTTPSClient()
		rc.Logger().Info("hello")
		return nil
	})
	w := newWorld(t, class)
	w.mentions(w.send(named("a").of("caller").init(), failed), "flowhttp.Module")
	w.mentions(w.log.String(), "msg=hello resource_id=a resource_class=caller")

	newWorld(t, class, module(driver.Extension{HTTP: &http.Client{Timeout: 1}, HTTPS: &http.Client{Timeout: 2}})).load(named("a").of("caller"))
	if plain.Timeout != 1 || secure.Timeout != 2 {
		t.Errorf("got %+v and %+v", plain, secure)
	}
}

func module(extension driver.Extension) driver.Module {
	return driver.Module{Name: "test", Start: func(context.Context, driver.Process) (driver.Extension, error) { return extension, nil }}
}

func TestModulesWrapEveryHook(t *testing.T) {
	type spanKey struct{}
	var got []string
	w := newWorld(t, module(driver.Extension{
		WrapHook: func(ctx context.Context, hook driver.Hook, next func(context.Context) error) error {
			got = append(got, strings.Join([]string{hook.Name, hook.ResourceID, hook.Class, hook.Metadata("trace")}, " "))
			return next(context.WithValue(ctx, spanKey{}, "span"))
		},
	}))
	w.once("load a", func(ctx context.Context) error {
		if ctx.Value(spanKey{}) == nil {
			t.Error("Load did not get the module's context")
		}
		return nil
	})
	a := named("a")
	for _, r := range []*request{a.init(), a.at(1, "").init(), a.next("b", 1).init()} {
		w.store.Execute(t.Context(), r, func(key string) string { return key + "-id" })
	}
	w.close()
	want := []string{"load a node trace-id", "reconfigure a node trace-id", "unload a node trace-id", "load a node trace-id", "unload a node "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
