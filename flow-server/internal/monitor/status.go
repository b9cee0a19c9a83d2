package monitor

import "time"

// Status is what a companion holds now. It is shown to anyone on the host, so it carries no
// parameter values.
type Status struct {
	Jobs      []JobStatus      `json:"jobs"`
	Resources []ResourceStatus `json:"resources"`
}

// JobStatus describes a job.
type JobStatus struct {
	ID            string    `json:"id"`
	ComputationID string    `json:"computation_id"`
	Created       time.Time `json:"created,omitzero"`
	// Batches counts the job's batches, and FailedBatches those of them that failed.
	Batches       uint64 `json:"batches"`
	FailedBatches uint64 `json:"failed_batches"`
	// Resources are the ids of the resources that the job uses.
	Resources []string `json:"resources,omitempty"`
}

// ResourceStatus describes an instance of a resource.
type ResourceStatus struct {
	ID    string `json:"id"`
	Class string `json:"class"`
	// State is a word or two, such as "ready" or "retired".
	State                   string `json:"state"`
	IncarnationID           string `json:"incarnation_id"`
	IncarnationGeneration   uint64 `json:"incarnation_generation"`
	ConfigurationGeneration uint64 `json:"configuration_generation"`
	// Dependencies are the ids of the resources that this one uses.
	Dependencies []string `json:"dependencies,omitempty"`
	// Holders are the ids of the resources that use this one.
	Holders []string `json:"holders,omitempty"`
	// Leases counts the batches that are using it at this moment.
	Leases int `json:"leases"`
}
