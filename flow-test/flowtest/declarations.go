package flowtest

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// declarations is a driver.Job that only notes what a set-up declares. The handles that it returns
// are never used, and judging the declarations is left to the real set-up that follows.
type declarations struct {
	idle
	id string
	// static and dynamic hold what the options say about the computation.
	static, dynamic *yson.Node

	inputs, outputs, timers map[string]bool
	states, joined          map[string]bool
	resources               map[string]reflect.Type
	rows                    []reflect.Type
	key                     reflect.Type
	visits, groupsByKey     bool
}

func newDeclarations(id string) *declarations {
	return &declarations{
		id: id, static: &yson.Node{Kind: yson.KindMap}, dynamic: &yson.Node{Kind: yson.KindMap},
		inputs: map[string]bool{}, outputs: map[string]bool{}, timers: map[string]bool{},
		states: map[string]bool{}, joined: map[string]bool{}, resources: map[string]reflect.Type{},
	}
}

func (d *declarations) ComputationID() string { return d.id }
func (d *declarations) Inputs() []string      { return d.streams("input_stream_ids", d.inputs, "input") }
func (d *declarations) Outputs() []string     { return d.streams("output_stream_ids", d.outputs, "output") }

// streams returns the names that a Spec option lists, else those declared so far, else a made-up one.
func (d *declarations) streams(key string, declared map[string]bool, fallback string) []string {
	var listed []string
	if _, err := d.static.Get(key).Decode(&listed); err == nil && listed != nil {
		return slices.Sorted(slices.Values(listed))
	}
	if len(declared) == 0 {
		return []string{fallback}
	}
	return slices.Sorted(maps.Keys(declared))
}

func (d *declarations) Parameters(dst any) error        { return decodeParameters(d.static, dst) }
func (d *declarations) DynamicParameters(dst any) error { return decodeParameters(d.dynamic, dst) }

func decodeParameters(computation *yson.Node, dst any) error {
	merged := &yson.Node{Kind: yson.KindMap}
	for _, section := range []string{"parameters", "processing_function_parameters"} {
		if given := computation.Get(section); given != nil {
			for _, pair := range given.Pairs {
				merged.Set(pair.Key, pair.Value)
			}
		}
	}
	if _, err := merged.Decode(dst); err != nil {
		return err
	}
	if parameters, ok := dst.(interface{ Validate() error }); ok {
		return parameters.Validate()
	}
	return nil
}

func (d *declarations) OnVisit(func(*driver.Call) error) { d.visits = true }

func (d *declarations) Input(row reflect.Type, streams []string) driver.Input {
	d.rows = append(d.rows, row)
	for _, stream := range streams {
		d.inputs[stream] = true
	}
	return d
}

func (d *declarations) OnKey(func(*driver.Call, driver.Messages) error) { d.groupsByKey = true }

func (d *declarations) Output(_ reflect.Type, stream string) driver.Output {
	d.outputs[stream] = true
	return nil
}

func (d *declarations) State(_ reflect.Type, name string) driver.State {
	d.states[name] = true
	return nil
}

func (d *declarations) Joined(_ reflect.Type, name string) driver.Reader {
	d.joined[name] = true
	return nil
}

func (d *declarations) Key(key reflect.Type) driver.Reader {
	d.key = key
	return nil
}

func (d *declarations) Timer(stream string) driver.Timer {
	d.timers[stream] = true
	return d
}

func (d *declarations) Resource(resource reflect.Type, alias string) driver.Binding {
	d.resources[alias] = resource
	return nil
}

// idle has the methods whose calls say nothing about the spec.
type idle struct{}

func (idle) Logger() *slog.Logger                                 { return slog.New(slog.DiscardHandler) }
func (idle) HTTPClient() *http.Client                             { return &http.Client{} }
func (idle) HTTPSClient() *http.Client                            { return &http.Client{} }
func (idle) Instrument(driver.Metric) driver.Instrument           { return idle{} }
func (idle) Add(float64)                                          {}
func (idle) Record(float64)                                       {}
func (idle) SetConcurrency(int)                                   {}
func (idle) OnMessage(func(*driver.Call, raw.Pointer) error)      {}
func (idle) OnBatch(func(context.Context, driver.Messages) error) {}
func (idle) OnFailure(func(*driver.Call, error) error)            {}
func (idle) Set(*driver.Call, time.Time, driver.Options)          {}
func (idle) OnFire(func(*driver.Call, time.Time) error)           {}
