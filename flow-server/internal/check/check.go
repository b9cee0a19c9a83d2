// Package check holds a pipeline's config against its code. It runs the real set-up functions, but
// starts no module and calls no factory.
//
// If the code declares its sources or sinks, package derive first completes the config from it.
// [Run] then takes three steps, whose findings all go to one [spec.Places]. It sets up each hosted computation
// and decodes each resource's parameters. Package infer then finds the schemas that the config leaves
// out, and the code's types are held against them. Last, package rules judges the config with those schemas.
// The two packages below need no code, so tools and the embedded worker use them too.
package check

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/derive"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/lock/describe"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checker holds what the parts of one check share.
type checker struct {
	config  *spec.Config
	places  spec.Places
	options rules.Options
	catalog *plan.Catalog
	classes map[string]*driver.ResourceClass
	// plans has an entry for each computation that this program hosts.
	plans  map[string]*plan.Plan
	report Report
}

// Options say what is known beyond the config and the code.
type Options struct {
	// Local leaves out what only a cluster needs.
	Local bool
	derive.Options
}

// Run returns every finding, and the config and the schemas that the code implies.
func Run(config *spec.Config, options Options, components []flow.Component) Report {
	catalog, err := plan.NewCatalog(components...)
	c := &checker{catalog: catalog, classes: map[string]*driver.ResourceClass{}, plans: map[string]*plan.Plan{}}
	c.options = rules.Options{Local: options.Local, WithCode: true, Mistakes: finding.Warning, Schemas: infer.Schemas{Sources: options.Sources}}
	c.report = Report{Config: config, Tables: map[string]*table.Schema{}, ProtoTypes: map[string]string{}, catalog: catalog, plans: c.plans}
	c.config, c.places = config, config.Places()
	var findings []finding.Finding
	if catalog.Derives() || options.Alone != nil {
		findings = c.deriveAndCheck(options, err == nil)
	} else {
		c.checkAll()
	}
	c.reportCatalog(err)
	c.report.Findings = finding.Sort(append(c.places.Root.Findings(options.Local), findings...))
	secrets := secretsOf(config)
	for i := range c.report.Findings {
		c.report.Findings[i].Message = secrets.Text(c.report.Findings[i].Message)
	}
	maps.DeleteFunc(c.report.Streams, func(_ string, schema *table.Schema) bool { return schema == nil })
	if !finding.HasErrors(c.report.Findings) {
		c.report.lock = describe.Lock(describe.Pipeline{
			Config: c.config, Plans: c.plans, Schemas: c.report.Schemas, Tables: c.report.Tables, Readers: c.report.Readers, Secrets: secrets,
		})
	}
	return c.report
}

// reportCatalog reports the faults of the program as a whole. With a derived spec, each is at its line of Go.
func (c *checker) reportCatalog(err error) {
	joined, several := err.(interface{ Unwrap() []error })
	if !several || !c.report.Derived {
		c.places.Root.Fail("the program: ", err)
		return
	}
	for _, part := range joined.Unwrap() {
		at := c.places.Root
		if declared, ok := errors.AsType[*plan.SiteError](part); ok {
			at = at.Child(at.Key, nil, plan.PositionOf(declared.Site))
		}
		at.Fail("", part)
	}
}

// deriveAndCheck completes the config, and returns the findings of that. A spec that could not be derived has gaps,
// and findings about those would bury their cause. So the rules are applied only to a spec that is whole.
func (c *checker) deriveAndCheck(options Options, soundCatalog bool) []finding.Finding {
	derived := derive.Run(c.config, c.catalog, options.Options)
	c.config, c.options.Sources = derived.Config, derived.Sources
	c.report.Config, c.report.Derived, c.report.Tables = derived.Config, true, derived.Tables
	c.report.Readers = derived.Readers
	c.places.Root.KeepRefusals()
	if !soundCatalog {
		return nil
	}
	refusals := c.places.Root.Findings(options.Local)
	if finding.HasErrors(refusals) && (derived.Failed != nil || finding.HasErrors(derived.Findings)) {
		return nil // The refused values may be the cause.
	}
	// What surrounds the two specs is judged whether or not they are whole.
	c.places = c.config.Places()
	c.places.Static.Forget()
	c.places.Dynamic.Forget()
	for _, failed := range derived.Failed {
		c.reportPlan(failed)
	}
	if derived.Failed != nil {
		return nil
	}
	if finding.HasErrors(derived.Findings) {
		return derived.Findings
	}
	c.places, c.options.Mistakes = c.config.Places(), ""
	if options.Alone == nil {
		c.options.Mistakes = finding.Error
		c.refuseSlips()
	}
	c.checkAll()
	c.places.Root.RefuseLocalErrors() // Tools get a derived spec from a local check, so that must pass too.
	return append(refusals, derived.Findings...)
}

// refuseSlips is for a derived spec, where a misspelt key would leave a default in force. A config that
// tells the runner outright to bear with unknown keys may hold one of a newer Flow.
func (c *checker) refuseSlips() {
	if !c.bearsUnknownKeys() {
		c.places.Static.RefuseSlips()
	}
}

func (c *checker) bearsUnknownKeys() bool {
	return !c.places.Root.At(spec.AbortKey).Flag(true)
}

func (c *checker) checkAll() {
	for i, class := range c.catalog.ResourceClasses {
		c.classes[class.Name] = &c.catalog.ResourceClasses[i]
	}
	c.checkResources()
	c.checkModules()
	code := c.setUp()
	c.checkDemands()

	c.report.Schemas = infer.Run(c.config, c.places, c.options.Schemas, code)
	for id := range c.plans {
		c.bindStreams(id)
		c.deriveTables(id)
		c.checkUpdates(id)
		c.checkTimeColumns(id)
	}
	if c.options.Mistakes != "" {
		c.checkKeyColumns(code)
	}
	c.options.Schemas, c.options.Tables = c.report.Schemas, c.report.Tables
	rules.Apply(c.config, c.places, c.options)
}

// setUp runs the set-up function of each hosted computation, and returns the types of their rows.
func (c *checker) setUp() map[string]*infer.Code {
	services, code := host.Offline(c.catalog.Modules), map[string]*infer.Code{}
	for id, computation := range order.ByKey(c.config.Computations) {
		if !computation.Class.IsCompanion() || c.runsInJava(computation.Resources) {
			continue
		}
		job := plan.Job{Computation: id, Spec: computation, DynamicSpec: c.config.Dynamic[id].Node}
		job.Resources, job.Host = c.references(computation), services.ForJob(id, "")
		planned := c.catalog.Plan(job)
		c.plans[id], code[id] = planned, rowTypesOf(planned)
		c.reportPlan(planned)
		if computation.FunctionIDs != nil {
			c.places.Computation(id).At("parameters", "function_ids").Errorf("%s", rules.NoFunctionIDs)
		}
	}
	for _, registered := range c.catalog.Computations {
		c.checkRegistered(registered)
	}
	return code
}

func rowTypesOf(planned *plan.Plan) *infer.Code {
	code := &infer.Code{Inputs: map[string]reflect.Type{}, Outputs: map[string][]reflect.Type{}, Incomplete: len(planned.Faults) > 0}
	for stream, in := range planned.InputOf {
		code.Inputs[stream] = in.Type
	}
	for _, out := range planned.Declared.Outputs {
		code.Outputs[out.Stream] = append(code.Outputs[out.Stream], out.Type)
	}
	return code
}

// reportPlan reports what is wrong with a computation's code before any schema is known.
func (c *checker) reportPlan(planned *plan.Plan) {
	static, dynamic := c.places.Entry("computation", planned.Computation)
	for _, fault := range planned.Faults {
		entry := static
		if fault.Dynamic {
			entry = dynamic
		}
		entry.At(fault.Path...).Fail("", fault.Err)
	}
	c.refuseUnknown(static, "parameter", planned.UnknownStatic, spec.WorkerParameters())
	c.refuseUnknown(dynamic, "dynamic parameter", planned.UnknownDynamic, spec.WorkerDynamicParameters())
	checkPlanTags(static, planned)
	checkAssigner(static, planned)
	for _, use := range planned.Uses {
		c.checkUse(static, planned.Resources[use.Reference].ID, use)
	}
}

// checkRegistered warns of code that the config would never run.
func (c *checker) checkRegistered(registered driver.Computation) {
	p := c.places.Computation(registered.ID)
	switch computation := c.config.Computations[registered.ID]; {
	case computation == nil:
		p.Warnf("it is registered (%s), but the config lacks it", registered.Site)
	case !computation.Class.IsCompanion():
		p.At("computation_class_name").Warnf("it is registered (%s), but the class %q runs no companion code", registered.Site, computation.Class)
	case computation.Function != "" && registered.Setup != nil:
		p.At("processing_function").Warnf("processing_function %q is ignored, as the computation is registered with a set-up of its own (%s)",
			computation.Function, registered.Site)
	}
}

// runsInJava reports whether what has these requirements belongs to a companion other than this program.
func (c *checker) runsInJava(requirements map[string]spec.Requirement) bool {
	for id, requirement := range requirements {
		if r := c.config.Resources[id]; r != nil && r.Class == spec.JavaCompanionManager && requirement.Alias == spec.ManagerAlias {
			return true
		}
	}
	return false
}

// bindStreams holds a computation's Go types against the schemas of its streams.
func (c *checker) bindStreams(id string) {
	computation, p := c.config.Computations[id], c.places.Computation(id)
	bind := func(key, stream string, schema *table.Schema) {
		if schema != nil {
			p.At(key, stream).Fail("", c.plans[id].CheckStream(stream, schema))
		}
	}
	for _, stream := range computation.Inputs {
		bind("input_stream_ids", stream, c.report.Stream(c.config, stream))
	}
	for _, stream := range computation.Outputs {
		bind("output_stream_ids", stream, c.report.Stream(c.config, stream))
	}
	for name, source := range computation.Sources {
		schema := c.options.Source(c.config, id, name)
		if schema != nil && source.Class == spec.QueueSource {
			schema = withQueueColumns(schema)
		}
		bind("source_streams", name, schema)
	}
}

// withQueueColumns adds the columns that a queue's rows have when they are read, and that its schema does not.
func withQueueColumns(schema *table.Schema) *table.Schema {
	read := &table.Schema{Columns: slices.Clone(schema.Columns)}
	for _, name := range infer.QueueColumns {
		if read.Index(name) < 0 {
			read.Columns = append(read.Columns, table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: table.Int64})})
		}
	}
	return read
}

// secretsOf is for the errors of set-up functions and Validate methods, and the settings of states, which may quote any parameter.
func secretsOf(config *spec.Config) *secret.Set {
	var secrets secret.Set
	secrets.LearnEnvironment()
	secrets.Learn(config.Root)
	return &secrets
}

// refuseUnknown reports parameters that nothing reads. The worker's own keys are among the likely ones.
// One that stands beside those, and is no slip for one of the code's, may be a newer worker's. The config can make that a warning.
func (c *checker) refuseUnknown(p *place.Place, noun string, keys []yson.UnknownKey, workers []string) {
	for _, key := range keys {
		known := key.Known
		if len(key.Path) == 1 {
			known = slices.Concat(known, workers)
		}
		at := p.Child(p.Key, nil, key.Pos)
		message := fmt.Sprintf("unknown %s %q%s", noun, strings.Join(key.Path, "/"), suggest.Hint(key.Path[len(key.Path)-1], known))
		switch {
		case p.Node.Get("parameters", key.Path[0]) == nil || len(key.Path) > 1 || suggest.Nearest(key.Path[0], key.Known) != "":
			at.Errorf("%s", message)
		case c.bearsUnknownKeys():
			at.Warnf("%s", message)
		default:
			at.Errorf("%s%s", message, at.WayRound())
		}
	}
}
