package flow

import "github.com/flowgo/flowgo/flow-core/yson"

// Revision is the controller's word on which version of some outside data a resource should serve.
// A resource gets one if its spec has file_providers. No file comes with it: it tells the resource
// when to fetch, and what. A new revision calls Reconfigure.
type Revision struct {
	// ID changes whenever the content does. It need not grow.
	ID int64 `yson:"revision_id"`
	// Spec is whatever a custom controller publishes, or nil.
	Spec *yson.Node `yson:"spec"`
	// Active is the set of files to serve, and Preparing the next one. Either may be nil. Flow's stock
	// proxy never activates a set, so take Preparing where there is one.
	Active    *FileSnapshot `yson:"active_file_snapshot"`
	Preparing *FileSnapshot `yson:"preparing_file_snapshot"`
}

// FileSnapshot is one version of all of a resource's files.
type FileSnapshot struct {
	ID int64 `yson:"id"`
	// Files has an entry for each of the spec's file_providers.
	Files map[string]FileVersion `yson:"file_providers"`
}

// FileVersion is one version of a file.
type FileVersion struct {
	// ObjectID is an opaque name of exactly this content.
	ObjectID string `yson:"object_id"`
	// DisplayVersion is a label for people.
	DisplayVersion string `yson:"display_version"`
	// Locator says where to fetch it, in the keys of its provider's class.
	Locator *yson.Node `yson:"locator"`
}
