package flowtest

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// declarations are what a set-up declares before it has a spec. Judging them is left to the real set-up that follows.
type declarations struct {
	driver.Declarations
	id string
	// static and dynamic hold what the options say about the computation.
	static, dynamic *yson.Node
}

func declare(hosted driver.Computation, edits []edit) (*declarations, error) {
	d := &declarations{id: hosted.ID, static: &yson.Node{Kind: yson.KindMap}, dynamic: &yson.Node{Kind: yson.KindMap}}
	for _, edit := range edits {
		if edit.id != d.id {
			continue
		}
		entry := d.static
		if edit.dynamic {
			entry = d.dynamic
		}
		if err := edit.applyTo(entry); err != nil {
			return nil, err
		}
	}
	environment := driver.Environment{ComputationID: d.id, Inputs: d.inputs, Outputs: d.outputs, Spec: d.static, DynamicSpec: d.dynamic}
	if err := hosted.Setup(environment, &d.Declarations); err != nil {
		return nil, fmt.Errorf("setting up %q: %w", d.id, err)
	}
	return d, nil
}

func (d *declarations) inputs() []string {
	var declared []string
	for _, in := range d.Inputs {
		declared = append(declared, in.Streams...)
	}
	return d.streams("input_stream_ids", declared, "input")
}

func (d *declarations) outputs() []string {
	return d.streams("output_stream_ids", d.written(), "output")
}

func (d *declarations) written() (streams []string) {
	for _, out := range d.Outputs {
		streams = append(streams, out.Stream)
	}
	return distinct(streams)
}

// streams returns the names that a Spec option lists, else those declared so far, else a made-up one.
func (d *declarations) streams(key string, declared []string, fallback string) []string {
	var listed []string
	if _, err := d.static.Get(key).Decode(&listed); err == nil && listed != nil {
		return distinct(listed)
	}
	if len(declared) == 0 {
		return []string{fallback}
	}
	return distinct(declared)
}

// states returns the names of the states that are joined, or of those that are not.
func (d *declarations) states(joined bool) (names []string) {
	for _, state := range d.States {
		if state.Joined == joined {
			names = append(names, state.Name)
		}
	}
	return distinct(names)
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
