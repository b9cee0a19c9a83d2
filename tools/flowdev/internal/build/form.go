package build

import "github.com/flowgo/flowgo/flow-server/spec"

// Only the program knows whether it derives its spec. Without building it, a config's form is told by its
// streams: a full one must list those of each computation, and a short one has no reason to.
func listsStreams(c spec.Computation) bool { return len(c.Inputs)+len(c.Outputs) > 0 }

// isShort reports whether a config leaves all its computations to the code.
func isShort(config *spec.Config) bool {
	for _, c := range config.Computations {
		if listsStreams(c) {
			return false
		}
	}
	return true
}

// isFull reports whether a config leaves no computation to the code. One that runs no code at all may
// only be adding a reader of its own to a derived spec.
func isFull(config *spec.Config) bool {
	for id, c := range config.Computations {
		if !listsStreams(c) || config.Root.Get("spec", "computations", id, "computation_class_name") == nil {
			return false
		}
	}
	return hostsCode(config)
}

func hostsCode(config *spec.Config) bool {
	for _, c := range config.Computations {
		if c.Hosted {
			return true
		}
	}
	return false
}
