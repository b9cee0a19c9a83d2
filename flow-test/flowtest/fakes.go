package flowtest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// fakeResources points the faked resources of the whole config at new classes that hand out the values. It changes root.
func fakeResources(whole *spec.Config, root *yson.Node, code *driver.Registry, fakes map[string]any) error {
	if len(fakes) == 0 {
		return nil
	}
	hosted := map[string]bool{}
	for id, resource := range whole.Resources {
		// What only a faked resource needed must stay in a derived spec, since the config may speak of it.
		entry := whole.Root.Get("spec", "resources", id).Clone()
		root.MapAt("spec", "resources").Set(id, entry)
		if resource.CompanionClass == "" && resource.Process == nil && fakes[id] != nil {
			entry.MapAt("parameters").Set("companion_resource_class", &yson.Node{Kind: yson.KindString, Text: id})
		}
		if !fakeResource(id, entry, fakes, hosted) {
			continue
		}
		for dependency, other := range whole.Resources {
			if other.CompanionClass != "" {
				entry.MapAt("dependencies").Delete(dependency)
			}
		}
	}
	return registerFakes(code, fakes, hosted)
}

// fakeResource points a resource's spec at its fake, if it has one. It adds its id and class to hosted.
func fakeResource(id string, entry *yson.Node, fakes map[string]any, hosted map[string]bool) bool {
	class := entry.Get("parameters", "companion_resource_class")
	if class == nil {
		return false
	}
	hosted[id], hosted[class.Text] = true, true
	for _, name := range []string{id, class.Text} {
		if fakes[name] != nil {
			class.Text = "fake " + name
			return true
		}
	}
	return false
}

func registerFakes(code *driver.Registry, fakes map[string]any, hosted map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(fakes)) {
		value := fakes[name]
		if _, err := resolve("resource or resource class", name, hosted); err != nil {
			return err
		}
		if value == nil {
			return fmt.Errorf("the fake of %q is nil", name)
		}
		driver.ResourceClass{Name: "fake " + name, Site: "flowtest.Fake", Type: reflect.TypeOf(value), New: func() any { return value }}.Register(code)
	}
	return nil
}

// fakeHTTP replaces the shared clients with one whose every connection leads to the handler.
func fakeHTTP(code *driver.Registry, handler http.Handler) {
	start := func(context.Context, driver.Process) (driver.Extension, error) {
		server := httptest.NewServer(handler)
		dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		}
		// Go's default keeps two connections, so concurrent keys would use up the machine's ports.
		client := &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, MaxIdleConnsPerHost: math.MaxInt}}
		stop := func(context.Context) error {
			client.CloseIdleConnections()
			server.Close()
			return nil
		}
		return driver.Extension{HTTP: client, HTTPS: client, Stop: stop}, nil
	}
	code.Modules = slices.DeleteFunc(code.Modules, func(module driver.Module) bool { return module.SuppliesClients })
	driver.Module{Name: "flowtest.HTTP", Site: "flowtest.HTTP", SuppliesClients: true, Start: start}.Register(code)
}
