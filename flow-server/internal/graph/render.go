package graph

import (
	"fmt"
	"strings"
	"unicode"
)

var shapes = map[kind]struct{ open, close, dot string }{
	computationNode: {"[", "]", "shape=box"},
	streamNode:      {"([", "])", "shape=ellipse"},
	sourceNode:      {"[/", "/]", "shape=parallelogram"},
	sinkNode:        {`[\`, `\]`, "shape=parallelogram, peripheries=2"},
	tableNode:       {"[(", ")]", "shape=cylinder"},
	resourceNode:    {"{{", "}}", "shape=hexagon"},
}

// Mermaid returns the graph as a Mermaid flowchart.
func (g *Graph) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for _, n := range g.nodes {
		fmt.Fprintf(&b, "    %s%s%s%s\n", n.id, shapes[n.kind].open, mermaidLabel(n.lines...), shapes[n.kind].close)
	}
	for _, e := range g.edges {
		arrow := "-->"
		if e.dashed {
			arrow = "-.->"
		}
		if e.label != "" {
			arrow += "|" + mermaidLabel(e.label) + "|"
		}
		fmt.Fprintf(&b, "    %s %s %s\n", e.from.id, arrow, e.to.id)
	}
	return b.String()
}

// DOT returns the graph in the language of Graphviz.
func (g *Graph) DOT() string {
	var b strings.Builder
	b.WriteString("digraph pipeline {\n    rankdir=LR;\n")
	for _, n := range g.nodes {
		fmt.Fprintf(&b, "    %s [label=%s, %s];\n", n.id, dotLabel(n.lines...), shapes[n.kind].dot)
	}
	for _, e := range g.edges {
		fmt.Fprintf(&b, "    %s -> %s", e.from.id, e.to.id)
		if e.dashed {
			fmt.Fprintf(&b, " [label=%s, style=dashed]", dotLabel(e.label))
		}
		b.WriteString(";\n")
	}
	b.WriteString("}\n")
	return b.String()
}

// mermaidLabel spells as a character code whatever Mermaid, Markdown or HTML might give a meaning to.
// Some punctuation has none inside a word, which keeps usual names readable in the source.
func mermaidLabel(lines ...string) string {
	isWord := func(line []rune, i int) bool {
		return i >= 0 && i < len(line) && (unicode.IsLetter(line[i]) || unicode.IsDigit(line[i]))
	}
	return label(lines, "<br/>", func(text string) string {
		var b strings.Builder
		line := []rune(text)
		for i, r := range line {
			if isWord(line, i) || r == '/' || r == ' ' && i > 0 ||
				(r == '_' || r == '-') && isWord(line, i-1) && isWord(line, i+1) {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
		return b.String()
	})
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotLabel(lines ...string) string { return label(lines, `\n`, dotEscapes.Replace) }

func label(lines []string, lineBreak string, escape func(string) string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = escape(strings.Map(printable, line))
	}
	return `"` + strings.Join(escaped, lineBreak) + `"`
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
