package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Resource stands for an object that lives in the companion.
type Resource struct {
	ID           string
	Incarnation  guid.GUID
	Dependencies []Dependency
	// DynamicSpec is the one that the companion has accepted.
	Spec, DynamicSpec *yson.Node
	// Revision is nil but in a replay.
	Revision *yson.Node
	// InitRetries is how often a first load that fails is tried again.
	InitRetries int

	// generation numbers the accepted DynamicSpec, and offered the last one that was sent.
	generation, offered uint64
}

// Generation numbers the dynamic spec that the companion has accepted.
func (r *Resource) Generation() uint64 { return r.generation }

// Dependency is a resource under the alias by which a job or another resource knows it.
type Dependency struct {
	Resource *Resource
	Alias    string
}

// targets returns the resources that the dependencies name.
func targets(dependencies []Dependency) (resources []*Resource) {
	for _, d := range dependencies {
		resources = append(resources, d.Resource)
	}
	return resources
}

// Closure lists the resources and all that they depend on, dependencies first.
func Closure(dependencies []Dependency) []*Resource {
	return order.ByDependency(targets(dependencies), func(r *Resource) []*Resource { return targets(r.Dependencies) })
}

// References describes a job's resources. Those that it needs only through others have no alias.
func References(required []Dependency) (list []*pb.ResourceReference) {
	add := func(r *Resource, alias *string) {
		list = append(list, &pb.ResourceReference{
			ResourceId: &r.ID, Alias: alias, IncarnationId: ProtoGUID(r.Incarnation), ConfigurationGeneration: new(r.generation),
		})
	}
	for _, d := range required {
		add(d.Resource, &d.Alias)
	}
	for _, r := range Closure(required) {
		if !slices.Contains(targets(required), r) {
			add(r, nil)
		}
	}
	slices.SortStableFunc(list, func(a, b *pb.ResourceReference) int { return strings.Compare(a.GetResourceId(), b.GetResourceId()) })
	return list
}

// Load brings resources and all that they depend on to their accepted configurations.
func (c *Client) Load(ctx context.Context, required ...Dependency) error {
	for _, r := range Closure(required) {
		if err := c.sendInit(ctx, r, r.DynamicSpec, r.generation); err != nil {
			return err
		}
	}
	return nil
}

// LoadFirst loads a resource at the start of a run. Only then is a failure retried, here without a pause.
func (c *Client) LoadFirst(ctx context.Context, r *Resource) error {
	for retries := r.InitRetries; ; retries-- {
		err := c.Persist(func() error { return c.Load(ctx, Dependency{Resource: r}) })
		if refusal, ok := errors.AsType[*refusal](err); !ok || !refusal.isTransient() || retries <= 0 {
			return err
		}
	}
}

// Reconfigure offers a resource a new dynamic spec. If the companion refuses, the resource keeps the old one.
func (c *Client) Reconfigure(ctx context.Context, r *Resource, dynamicSpec *yson.Node) error {
	r.offered++
	err := c.Persist(func() error {
		if err := c.Load(ctx, r.Dependencies...); err != nil {
			return err
		}
		return c.sendInit(ctx, r, dynamicSpec, r.offered)
	})
	if err == nil {
		r.DynamicSpec, r.generation = dynamicSpec, r.offered
	}
	return err
}

// Unload tells the companion to drop a resource.
func (c *Client) Unload(ctx context.Context, r *Resource) error {
	argument := map[string]string{"incarnation_id": r.Incarnation.String()}
	return OnlyViolations(c.execute(ctx, r, pb.ResourceCommand_RESOURCE_COMMAND_UNLOAD, argument))
}

type initArgument struct {
	Spec                    *yson.Node       `yson:"spec"`
	DynamicSpec             *yson.Node       `yson:"dynamic_spec"`
	IncarnationID           string           `yson:"incarnation_id"`
	IncarnationGeneration   uint64           `yson:"incarnation_generation"`
	ConfigurationGeneration uint64           `yson:"configuration_generation"`
	Dependencies            []initDependency `yson:"dependencies"`
	Revision                *yson.Node       `yson:"resource_revision,omitempty"`
}

type initDependency struct {
	ResourceID              string `yson:"resource_id"`
	IncarnationID           string `yson:"incarnation_id"`
	ConfigurationGeneration uint64 `yson:"configuration_generation"`
	Alias                   string `yson:"alias"`
}

func (c *Client) sendInit(ctx context.Context, r *Resource, dynamicSpec *yson.Node, generation uint64) error {
	argument := initArgument{r.Spec, dynamicSpec, r.Incarnation.String(), 0, generation, []initDependency{}, r.Revision}
	for _, d := range r.Dependencies {
		argument.Dependencies = append(argument.Dependencies, initDependency{d.Resource.ID, d.Resource.Incarnation.String(), d.Resource.generation, d.Alias})
	}
	return c.execute(ctx, r, pb.ResourceCommand_RESOURCE_COMMAND_INIT, argument)
}

func (c *Client) execute(ctx context.Context, r *Resource, command pb.ResourceCommand, argument any) error {
	encoded, err := yson.MarshalFormat(argument, yson.FormatBinary)
	var answer pb.ResourceExecuteResponse
	request := &pb.ResourceExecuteRequest{RequestId: NewRequestID(), ResourceId: &r.ID, Command: &command, Argument: encoded}
	if err == nil {
		err = c.Call(ctx, "ResourceExecute", request, &answer)
	}
	if err == nil {
		err = CheckEcho("ResourceExecute", request.GetRequestId(), answer.GetRequestId())
	}
	if err == nil && answer.GetStatus() != pb.ResourceStatus_RESOURCE_STATUS_OK {
		err = &refusal{errorText(answer.GetError()), answer.GetStatus()}
	}
	return Blame("resource", r.ID, err)
}

// refusal is a command that the companion answered with another status than success.
type refusal struct {
	text   string
	status pb.ResourceStatus
}

func (e *refusal) Error() string { return fmt.Sprintf("%s (%v)", e.text, e.status) }

func (e *refusal) isTransient() bool {
	return e.status == pb.ResourceStatus_RESOURCE_STATUS_ERROR || e.status == pb.ResourceStatus_RESOURCE_STATUS_NOT_INITIALIZED
}
