package ui

import (
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// maxLinkedUsers is the most users that a resource has lines to. More would hide the streams.
const maxLinkedUsers = 4

// graph is all that the page shows and that never changes.
type graph struct {
	Title        string            `json:"title"`
	Computations []computationView `json:"computations"`
	Streams      []streamView      `json:"streams"`
	Resources    []resourceView    `json:"resources"`
	Drawing      drawing           `json:"drawing"`
}

type computationView struct {
	Name string `json:"name"`
	// Source is set if the computation was derived to read one, and is then shown in place of its name.
	Source     string   `json:"source"`
	KeyColumns []string `json:"keyColumns"`
	// These name streams. Own has its timer streams and key visitors.
	Inputs    []string `json:"inputs"`
	Outputs   []string `json:"outputs"`
	Own       []string `json:"own"`
	States    []string `json:"states"`
	Joined    []string `json:"joined"`
	Resources []string `json:"resources"`
}

type streamView struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// IsInput says that its rows come from outside.
	IsInput bool     `json:"isInput"`
	Writer  string   `json:"writer"`
	Readers []string `json:"readers"`
	Sinks   []string `json:"sinks"`
}

type resourceView struct {
	Name  string   `json:"name"`
	Needs []string `json:"needs"`
	Users []string `json:"users"`
}

func (p *Page) graph() graph {
	g := graph{Title: p.options.Title}
	for _, n := range p.outline.Nodes {
		g.Computations = append(g.Computations, computationView{
			Name: n.Name, Source: p.options.Readers[n.Name], KeyColumns: keyColumns(n).Names(),
			Inputs: slices.Concat(n.Sources, n.Inputs), Outputs: n.Outputs, Own: slices.Concat(n.Timers, n.Visitors),
			States: tableNames(n.States), Joined: tableNames(n.Joined), Resources: n.Resources,
		})
	}
	for _, s := range p.outline.Streams {
		view := streamView{s.Name, s.Kind.String(), s.IsSource || s.Writer == "", s.Writer, s.Readers, s.Sinks}
		if s.IsSource {
			view.Writer, view.Readers = "", []string{s.Writer}
		}
		g.Streams = append(g.Streams, view)
	}
	for _, r := range p.latest.get().Resources {
		view := resourceView{Name: r.Name, Needs: r.Needs}
		for _, n := range p.outline.Nodes {
			if slices.Contains(n.Resources, r.Name) {
				view.Users = append(view.Users, n.Name)
			}
		}
		g.Resources = append(g.Resources, view)
	}
	g.draw(p.options.Readers)
	g.Drawing.layOut()
	return g
}

func tableNames(tables []*worker.Table) (names []string) {
	for _, t := range tables {
		names = append(names, t.Name)
	}
	return names
}

// draw adds the boxes and the lines, which have no places yet.
func (g *graph) draw(readers map[string]string) {
	d := &g.Drawing
	for _, c := range g.Computations {
		self := d.box(computationBox, c.Name, c.Name)
		for _, joined := range c.Joined {
			d.connect(d.box(tableBox, joined, c.Name), self, "")
		}
	}
	for _, c := range g.Computations {
		for _, state := range c.States {
			if joined := d.find(tableBox, state); joined >= 0 {
				d.connect(d.find(computationBox, c.Name), joined, "")
			}
		}
	}
	for _, s := range g.Streams {
		// A derived reader stands for its source.
		if s.Kind == worker.MessageItem.String() && (!s.IsInput || readers[s.Readers[0]] == "") {
			d.drawStream(s)
		}
	}
	for _, r := range g.Resources {
		d.drawResource(r)
	}
}

func (d *drawing) drawStream(s streamView) {
	from := d.find(computationBox, s.Writer)
	if s.IsInput {
		from = d.box(sourceBox, s.Name, s.Name)
	}
	for _, reader := range s.Readers {
		d.connect(from, d.find(computationBox, reader), s.Name)
	}
	for _, sink := range s.Sinks {
		d.connect(from, d.box(sinkBox, sink, s.Name), s.Name)
	}
	if len(s.Readers)+len(s.Sinks) == 0 {
		d.connect(from, d.box(deadEndBox, s.Name, s.Name), s.Name)
	}
}

func (d *drawing) drawResource(r resourceView) {
	self := d.box(resourceBox, r.Name, r.Name)
	for _, needed := range r.Needs {
		d.connect(d.box(resourceBox, needed, needed), self, "")
	}
	if len(r.Users) > maxLinkedUsers {
		return
	}
	for _, user := range r.Users {
		d.connect(self, d.find(computationBox, user), "")
	}
}

// localName drops the computation from a name such as "count/totals".
func localName(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }
