package driver

// ResourceClass is a named factory of resources.
type ResourceClass struct {
	Name string
	// Site is the file and line of the declaration.
	Site string
}
