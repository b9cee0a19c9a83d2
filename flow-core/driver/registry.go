package driver

// Registry lists what a program has declared, in order. A runtime checks it as a whole.
type Registry struct {
	Computations    []Computation
	Functions       []Function
	ResourceClasses []ResourceClass
	Modules         []Module
	Sources         []Source
	Sinks           []Sink
}

// Register adds everything in r to another registry, which makes a Registry a component.
func (r *Registry) Register(to *Registry) {
	to.Computations = append(to.Computations, r.Computations...)
	to.Functions = append(to.Functions, r.Functions...)
	to.ResourceClasses = append(to.ResourceClasses, r.ResourceClasses...)
	to.Modules = append(to.Modules, r.Modules...)
	to.Sources = append(to.Sources, r.Sources...)
	to.Sinks = append(to.Sinks, r.Sinks...)
}

// Computation is a hosted computation.
type Computation struct {
	ID     string
	Source bool
	// Setup is nil if the spec's processing_function selects a Function.
	Setup Setup
	// Site is the file and line of the declaration.
	Site string
}

// Function is a set-up that a spec selects by name.
type Function struct {
	Name  string
	Setup Setup
	// Site is the file and line of the declaration.
	Site string
}
