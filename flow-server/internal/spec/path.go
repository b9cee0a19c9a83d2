package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// Path is a Cypress path with its cluster. The zero value stands for a path that is absent.
type Path struct {
	// Cluster is empty where the path names none.
	Cluster string
	// Name is the path itself, such as //home/demo/queue.
	Name string
	// Clusters is nil unless the path has a list of them.
	Clusters []string
	// HasRanges is set if the path selects rows.
	HasRanges bool
}

// richPath splits a path into its attributes, its "cluster:" prefix and the rest.
var richPath = regexp.MustCompile(`(?s)^\s*(<(?:[^>"]|"(?:[^"\\]|\\.)*")*>)?\s*(?:([\w.-]+):)?(.*)$`)

// readPath reads a path, whose attributes may stand before the string or inside it.
func readPath(p *place.Place) Path {
	if !p.Is(yson.KindString, "a path") {
		return Path{}
	}
	p = p.ForCluster()
	parts := richPath.FindStringSubmatch(p.Node.Text)
	path := Path{Cluster: parts[2], Name: parts[3]}
	attrs := p.Node.Attrs
	if parts[1] != "" {
		inner, err := yson.Parse([]byte(parts[1] + "#"))
		if err != nil {
			p.Refusef("%s %s has malformed attributes; write them like <cluster=name>", p.Key, p)
			return path
		}
		attrs = slices.Concat(attrs, inner.Attrs)
	}
	for _, attr := range attrs {
		switch attr.Key {
		case "cluster":
			path.Cluster = attr.Value.Text
		case "clusters":
			path.Clusters = p.Child(attr.Key, attr.Value, p.Node.Pos).List()
		case "ranges":
			path.HasRanges = true
		}
	}
	path.HasRanges = path.HasRanges || strings.HasSuffix(path.Name, "]") && !strings.HasSuffix(path.Name, `\]`)
	if !strings.HasPrefix(path.Name, "/") && !strings.HasPrefix(path.Name, "#") {
		p.Refusef("%s %s is not a Cypress path, which starts with //", p.Key, p)
	}
	return path
}

// PathIn reads a value that the model does not cover as a path, without judging it.
func PathIn(node *yson.Node) Path { return readPath(place.Root("", "", node)) }

// readRequiredPath reads a path that a cluster cannot do without.
func readRequiredPath(p *place.Place) Path {
	p.ForCluster().Require()
	return readPath(p)
}
