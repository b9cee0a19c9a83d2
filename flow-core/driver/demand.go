package driver

import "time"

// DemandChecker is a resource's dynamic parameters that limit how much it serves. The offline check
// holds them against the batches of the computations that use the resource.
type DemandChecker interface {
	// CheckDemand returns nil, or a warning about the parameter with this key.
	CheckDemand(Demand) (parameter string, warning error)
}

// Demand is the most that one worker's jobs may ask of a resource at once.
type Demand struct {
	// Computations are the sorted ids of those whose code uses the resource.
	Computations []string
	// Jobs is how many jobs of these the worker runs at the start.
	Jobs int
	// Calls is how many calls of handlers those jobs make if each has a full batch.
	Calls int
	// Deadline is the time that a batch may take.
	Deadline time.Duration
}
