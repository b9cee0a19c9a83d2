package derive

import (
	"cmp"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// paths gives queues and tables their default places, beside the pipeline's node.
type paths struct {
	cluster, folder, pipeline string
}

// newPaths makes a place up for a config that has none. Only a check for a cluster minds, and says so itself.
func newPaths(config *spec.Config) paths {
	pipeline := strings.TrimRight(config.Path, "/")
	if !strings.HasPrefix(pipeline, "//") {
		pipeline = "//local/pipeline"
	}
	folder := pipeline[:strings.LastIndexByte(pipeline, '/')+1]
	return paths{cluster: cmp.Or(config.Cluster, "local"), folder: folder, pipeline: pipeline}
}

var escapeName = strings.NewReplacer(`\`, `\\`, "@", `\@`, "&", `\&`, "*", `\*`, "[", `\[`, "{", `\{`).Replace

// beside returns the path of a queue or a table, which other pipelines of the folder may share.
func (p paths) beside(name string) string {
	return p.folder + escapeName(strings.TrimPrefix(name, "/"))
}

// own returns the path of a consumer or a producer. Two pipelines that shared one would take each other's offsets.
func (p paths) own(stream, role string) string {
	return p.pipeline + "_" + escapeName(stream) + "_" + role
}

// fillPath sets a default path, and names the pipeline's cluster in a path that names none.
func (e entry) fillPath(key, path string) {
	e.fill(key, path)
	e.d.paths.addCluster(e.get(key))
}

func (p paths) addCluster(path *yson.Node) {
	if path != nil && path.Attrs == nil && strings.HasPrefix(path.Text, "//") {
		path.Text = "<cluster=" + (&yson.Node{Kind: yson.KindString, Text: p.cluster}).String() + ">" + path.Text
	}
}
