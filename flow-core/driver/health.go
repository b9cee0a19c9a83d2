package driver

// HealthReporter is a resource that says more about itself on the status page.
type HealthReporter interface {
	// Health is called from any goroutine once Load has succeeded, and must not wait for anything.
	Health() Health
}

// Health is the condition of a resource. A runtime hides the secrets in it.
type Health struct {
	// Facts are short texts by name, such as an "age" of "12s".
	Facts map[string]string
	// Problem is what is wrong now, or nil.
	Problem error
}
