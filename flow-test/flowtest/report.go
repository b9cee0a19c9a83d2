package flowtest

import (
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// reportOn checks a config and derives the schemas that the code's declarations imply.
func reportOn(config *spec.Config, options spec.CheckOptions, code flow.Component) spec.Report {
	report := spec.Report{Streams: map[string]*table.Schema{}, Sources: map[string]*table.Schema{}, Tables: map[string]*table.Schema{}}
	for _, hosted := range registryOf(code).Computations {
		computation := config.Computations[hosted.ID]
		if computation == nil || hosted.Setup == nil {
			continue
		}
		job := &schemaJob{newDeclarations(hosted.ID), computation, &report}
		job.static = computation.Node
		_ = hosted.Setup(job) // the server reports this when it sets the job up
	}
	maps.DeleteFunc(report.Streams, func(name string, _ *table.Schema) bool { return config.Streams[name] != nil })
	options.WithCode, options.Streams, options.Sources = true, report.Streams, report.Sources
	report.Findings = spec.Check(config, options)
	return report
}

type schemaJob struct {
	*declarations
	computation *spec.Computation
	report      *spec.Report
}

func note(schemas map[string]*table.Schema, name string, row reflect.Type) {
	if schema, err := table.Derive(row); err == nil && len(schema.Columns) > 0 && row != reflect.TypeFor[driver.Row]() {
		schemas[name] = schema
	}
}

func (j *schemaJob) Input(row reflect.Type, streams []string) driver.Input {
	for _, name := range j.computation.Inputs {
		if j.report.Streams[name] == nil && (streams == nil || slices.Contains(streams, name)) {
			note(j.report.Streams, name, row)
		}
	}
	for name := range j.computation.Sources {
		note(j.report.Sources, j.id+"/"+name, row)
	}
	return j
}

func (j *schemaJob) Output(row reflect.Type, stream string) driver.Output {
	note(j.report.Streams, stream, row)
	return nil
}

func (j *schemaJob) State(row reflect.Type, name string) driver.State {
	if _, external := j.computation.Managers[name]; external {
		note(j.report.Tables, j.id+name, row)
	}
	return nil
}

func (j *schemaJob) Joined(row reflect.Type, name string) driver.Reader {
	note(j.report.Tables, j.id+name, row)
	return nil
}
