package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Path is a Cypress path with its cluster. The zero value stands for a path that is absent.
type Path struct {
	// Cluster is empty where the path names none.
	Cluster string
	// Name is the path itself, such as //home/demo/queue.
	Name string

	clusters  []string
	hasRanges bool
}

// richPath splits a path into its attributes, its "cluster:" prefix and the rest.
var richPath = regexp.MustCompile(`(?s)^\s*(<(?:[^>"]|"(?:[^"\\]|\\.)*")*>)?\s*(?:([\w.-]+):)?(.*)$`)

// path reads a path, whose attributes may stand before the string or inside it.
func (p *place) path() Path {
	if !p.is(yson.KindString, "a path") {
		return Path{}
	}
	p = p.forCluster()
	parts := richPath.FindStringSubmatch(p.node.Text)
	path := Path{Cluster: parts[2], Name: parts[3]}
	attrs := p.node.Attrs
	if parts[1] != "" {
		inner, err := yson.Parse([]byte(parts[1] + "#"))
		if err != nil {
			p.refusef("%s %s has malformed attributes; write them like <cluster=name>", p.key, describe(p.node))
			return path
		}
		attrs = slices.Concat(attrs, inner.Attrs)
	}
	for _, attr := range attrs {
		switch attr.Key {
		case "cluster":
			path.Cluster = attr.Value.Text
		case "clusters":
			path.clusters = p.child(attr.Key, attr.Value, p.pos).list()
		case "ranges":
			path.hasRanges = true
		}
	}
	path.hasRanges = path.hasRanges || strings.HasSuffix(path.Name, "]") && !strings.HasSuffix(path.Name, `\]`)
	if !strings.HasPrefix(path.Name, "/") && !strings.HasPrefix(path.Name, "#") {
		p.refusef("%s %s is not a Cypress path, which starts with //", p.key, describe(p.node))
	}
	return path
}

// requiredPath reads a path that a cluster cannot do without.
func (p *place) requiredPath(key string) Path {
	child := p.at(key)
	child.forCluster().require()
	return child.path()
}

// needsCluster reports a path that is present and names no cluster.
func (p *place) needsCluster(path Path) {
	if p.node != nil && path.Cluster == "" {
		p.forCluster().errorf("%s %s names no cluster; write %q", p.key, describe(p.node), "<cluster=NAME>"+path.Name)
	}
}

// clusterName reduces a cluster's name or URL to the part that all its usual spellings share.
func clusterName(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	if end := strings.IndexAny(address, ".:/"); end >= 0 {
		return address[:end]
	}
	return address
}
