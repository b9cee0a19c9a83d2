package driver

// LocalReader is a resource's static parameters that name things on the machine where the companion runs.
// The check holds those against what a launch ships.
type LocalReader interface {
	LocalInputs() LocalInputs
}

// LocalInputs are what a resource reads from its machine. Each map is keyed by the parameter that
// gives the name. An empty name stands for none.
type LocalInputs struct {
	// Files are paths, absolute or from the companion's working directory.
	Files map[string]string
	// Secrets are the names of environment variables. A runtime hides their values, whatever they are called.
	Secrets map[string]string
}
