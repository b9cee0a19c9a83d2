package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// defaultInitRetries is the invocation_count of a resource's init_backoff.
const defaultInitRetries = 5

// resource stands for an object that lives in the companion.
type resource struct {
	id           string
	spec         *yson.Node
	dependencies []dependency
	incarnation  guid.GUID
	initRetries  int

	// The configuration that the companion has accepted, and the last generation that it was offered.
	dynamic             *yson.Node
	generation, offered uint64
}

type dependency struct {
	resource *resource
	alias    string
}

type initArgument struct {
	Spec                    *yson.Node     `yson:"spec"`
	DynamicSpec             *yson.Node     `yson:"dynamic_spec"`
	IncarnationID           string         `yson:"incarnation_id"`
	IncarnationGeneration   uint64         `yson:"incarnation_generation"`
	ConfigurationGeneration uint64         `yson:"configuration_generation"`
	Dependencies            []initRequired `yson:"dependencies"`
}

type initRequired struct {
	ResourceID              string `yson:"resource_id"`
	IncarnationID           string `yson:"incarnation_id"`
	ConfigurationGeneration uint64 `yson:"configuration_generation"`
	Alias                   string `yson:"alias"`
}

func (w *Worker) planResources(f *faults) {
	hosted := map[string]*resource{}
	var roots []*resource
	for id, r := range sorted(w.config.Resources) {
		if r.Class != spec.CompanionResource {
			continue
		}
		static := cloneMap(r.Node)
		setDefault(static, "dependencies", cloneMap(nil))
		fillRequirements(static.Get("dependencies"), r.Dependencies)
		hosted[id] = &resource{id: id, spec: static, incarnation: newGUID(), dynamic: resourceDynamicAsSent(r), initRetries: defaultInitRetries}
		_, err := r.Node.Get("parameters", "init_backoff", "invocation_count").Decode(&hosted[id].initRetries)
		f.check(fmt.Sprintf("resource %q", id), err)
		if isOn(r.Node.Get("always_on")) || isOn(r.Node.Get("preload_required")) {
			roots = append(roots, hosted[id])
		}
	}
	resolve := func(place string, requirements map[string]spec.Requirement) (found []dependency) {
		for id, requirement := range sorted(requirements) {
			if w.config.Resources[id] == nil && requirement.Alias != spec.ManagerAlias {
				f.addf("%s needs the resource %q, which is not in the spec", place, id)
			} else if hosted[id] != nil && requirement.Worker {
				found = append(found, dependency{hosted[id], requirement.Alias})
			}
		}
		return found
	}
	for id, r := range sorted(hosted) {
		r.dependencies = resolve(fmt.Sprintf("resource %q", id), w.config.Resources[id].Dependencies)
	}
	for _, c := range w.computations {
		c.resources = resolve(c.place(), c.spec.Resources)
		roots = append(roots, resourcesOf(c.resources)...)
	}
	var cyclic []*resource
	w.resources, cyclic = dependencyOrder(roots, (*resource).needs)
	for _, r := range cyclic {
		f.addf("resource %q depends on itself", r.id)
	}
	if w.client != nil {
		w.client.launch, w.client.timeout = NewLaunch(w.config), managerOf(w.config).Timeout
	}
}

func resourcesOf(dependencies []dependency) []*resource {
	resources := make([]*resource, len(dependencies))
	for i, d := range dependencies {
		resources[i] = d.resource
	}
	return resources
}

func (r *resource) needs() []*resource { return resourcesOf(r.dependencies) }

// graph lists the resources and all that they depend on, dependencies first.
func graph(resources ...*resource) []*resource {
	order, _ := dependencyOrder(resources, (*resource).needs)
	return order
}

// references describes a job's resources. Those that it needs only through others have no alias.
func references(required []dependency) []*pb.ResourceReference {
	var list []*pb.ResourceReference
	for _, r := range graph(resourcesOf(required)...) {
		reference := &pb.ResourceReference{ResourceId: &r.id, IncarnationId: protoGUID(r.incarnation), ConfigurationGeneration: new(r.generation)}
		if at := slices.IndexFunc(required, func(d dependency) bool { return d.resource == r }); at >= 0 {
			reference.Alias = &required[at].alias
		}
		list = append(list, reference)
	}
	slices.SortFunc(list, func(a, b *pb.ResourceReference) int { return strings.Compare(a.GetResourceId(), b.GetResourceId()) })
	return list
}

// loadFirst loads the resource at the start of a run. Only then is a failure retried, here without a pause.
func (r *resource) loadFirst(ctx context.Context, c *client) error {
	for retries := r.initRetries; ; retries-- {
		err := c.persist(func() error { return r.load(ctx, c) })
		if refusal, ok := errors.AsType[*resourceError](err); !ok || !refusal.mayPass() || retries <= 0 {
			return err
		}
	}
}

// resourceError is a command that the companion answered with another status than success.
type resourceError struct {
	text   string
	status pb.ResourceStatus
}

func (e *resourceError) Error() string { return fmt.Sprintf("%s (%v)", e.text, e.status) }

func (e *resourceError) mayPass() bool {
	return e.status == pb.ResourceStatus_RESOURCE_STATUS_ERROR || e.status == pb.ResourceStatus_RESOURCE_STATUS_NOT_INITIALIZED
}

// load brings the resource and its dependencies to their accepted configurations.
func (r *resource) load(ctx context.Context, c *client) error {
	return r.offer(ctx, c, r.dynamic, r.generation)
}

// offer loads the dependencies, and then the resource with the given configuration.
func (r *resource) offer(ctx context.Context, c *client, dynamic *yson.Node, generation uint64) error {
	for _, needed := range graph(r.needs()...) {
		if err := needed.sendInit(ctx, c, needed.dynamic, needed.generation); err != nil {
			return err
		}
	}
	return r.sendInit(ctx, c, dynamic, generation)
}

func (r *resource) sendInit(ctx context.Context, c *client, dynamic *yson.Node, generation uint64) error {
	argument := initArgument{r.spec, dynamic, r.incarnation.String(), 0, generation, []initRequired{}}
	for _, d := range r.dependencies {
		argument.Dependencies = append(argument.Dependencies, initRequired{d.resource.id, d.resource.incarnation.String(), d.resource.generation, d.alias})
	}
	return r.execute(ctx, c, pb.ResourceCommand_RESOURCE_COMMAND_INIT, argument)
}

func (r *resource) unload(ctx context.Context, c *client) error {
	return onlyRules(r.execute(ctx, c, pb.ResourceCommand_RESOURCE_COMMAND_UNLOAD, map[string]string{"incarnation_id": r.incarnation.String()}))
}

func (r *resource) execute(ctx context.Context, c *client, command pb.ResourceCommand, argument any) error {
	encoded, err := yson.MarshalFormat(argument, yson.FormatBinary)
	var answer pb.ResourceExecuteResponse
	request := &pb.ResourceExecuteRequest{RequestId: protoGUID(newGUID()), ResourceId: &r.id, Command: &command, Argument: encoded}
	if err == nil {
		err = c.call(ctx, "ResourceExecute", request, &answer)
	}
	if err == nil {
		err = checkEcho("ResourceExecute", request.GetRequestId(), answer.GetRequestId())
	}
	if status := answer.GetStatus(); err == nil && status != pb.ResourceStatus_RESOURCE_STATUS_OK {
		err = &resourceError{errorText(answer.GetError()), status}
	}
	if err != nil {
		return fmt.Errorf("resource %q: %w", r.id, err)
	}
	return nil
}
