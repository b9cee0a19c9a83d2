package provision

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var (
	//go:embed library.sh
	library string
	//go:embed compare.awk
	comparer string
)

const heading = `#!/bin/sh
# Creates what a Flow pipeline needs. It takes awk, and the yt command of ytsaurus-client with a token.
# It can be run again: it alters no table that exists. If one does not suit the pipeline, it says why,
# does all else, and ends with status 1.

objects() {
`

// queueSettings keep the often rewritten rows of a consumer or a producer compact.
const queueSettings = `enable_dynamic_store_read=%true;
        mount_config={merge_rows_on_flush=%true; min_compaction_store_count=2; min_data_ttl=0; min_partitioning_data_size=1}`

// writer writes the body of the script's first function. Users' text goes there only as a quoted argument.
type writer struct {
	strings.Builder
	config *spec.Config
}

func writeScript(config *spec.Config, objects []object, notes []string) string {
	w := &writer{config: config}
	w.WriteString(heading)
	w.at(location{config.Cluster, strings.TrimRight(config.Path, "/")})
	w.call("pipeline")
	for _, o := range objects {
		w.WriteString("\n")
		w.object(o)
	}
	for _, note := range notes {
		w.call("note", note)
	}
	fmt.Fprintf(w, "}\n\n# What follows is the same for every pipeline.\n\ncomparer=%s\n\n%s", quote(comparer), library)
	return w.String()
}

func (w *writer) call(function string, args ...string) {
	w.WriteString("    " + function)
	for _, arg := range args {
		w.WriteString(" " + quote(arg))
	}
	w.WriteString("\n")
}

func (w *writer) at(l location) {
	// Aliasing rules are for jobs, so the pipeline's cluster is reached as the launcher reaches it.
	if l.cluster == w.config.Cluster {
		l.cluster = w.config.Address()
	}
	w.call("at", l.cluster, escapePath(l.path))
}

func (w *writer) object(o object) {
	w.at(o[0].at)
	if schema, err := o.schema(); err != nil {
		w.call("expect", strings.ReplaceAll(err.Error(), "\x00", `\x00`))
	} else {
		w.call("create", o.attributes(schema))
	}
	if o[0].kind != staticTable && o[0].kind != anyNode {
		w.call("keep_mounted")
	}
	for _, u := range o {
		if u.kind != anyNode {
			w.call("verify", u.who, u.needs())
		}
		if u.consumer != nil {
			w.register(u.at, *u.consumer)
		}
	}
}

func (w *writer) register(queue, consumer location) {
	paths := []string{escapePath(queue.path), escapePath(consumer.path)}
	if queue.cluster != consumer.cluster {
		paths[0] = "<cluster=" + word(queue.cluster) + ">" + paths[0]
		paths[1] = "<cluster=" + word(consumer.cluster) + ">" + paths[1]
	}
	w.call("register", paths...)
}

// attributes returns the YSON with which a table is created.
func (o object) attributes(schema *table.Schema) string {
	settings := "dynamic=%true"
	switch kind := o[0].kind; kind {
	case consumer, producer:
		settings += fmt.Sprintf("; treat_as_queue_%s=%%true; %s", kind, queueSettings)
	case queue:
		tablets := 1
		for _, u := range o {
			tablets = max(tablets, u.tablets)
		}
		settings += fmt.Sprintf("; tablet_count=%d", tablets)
	}
	var columns []string
	for _, c := range schema.Columns {
		columns = append(columns, describeColumn(c))
	}
	return fmt.Sprintf("{%s;\n        schema=<strict=%%true; unique_keys=%%%t>%s}", settings, schema.UniqueKeys, lines(columns))
}

func describeColumn(c table.Column) string {
	f := fields{"name=" + word(c.Name)}
	base := c.Type.Base()
	if base.Kind != table.Unknown && base.Kind < table.Null && !c.Type.Contains(func(t *table.Type) bool { return t.Kind == table.Tagged }) {
		legacy := (&table.Schema{Columns: []table.Column{c}}).Node().Items[0].Get("type")
		f = append(f, "type="+legacy.Text)
		f.flag("required", c.Required())
	} else {
		f = append(f, "type_v3="+c.Type.Node().String())
	}
	f.text("expression", c.Expression)
	f.text("sort_order", c.SortOrder)
	return f.String()
}

// needs returns the YSON that compare.awk holds a table against.
func (u use) needs() string {
	f := fields{"kind=" + word(string(u.kind))}
	f.flag("writes", u.writes)
	f.flag("deletes", u.deletes)
	f.flag("open", u.unknown != "")
	f.flag("heartbeats", u.nullable)
	if u.tablets > 0 {
		f = append(f, fmt.Sprintf("tablets=%d", u.tablets))
	}
	f.flag("exact_key", u.exactKey)
	f.list("key", u.key)
	var columns []string
	for _, c := range u.columns {
		columns = append(columns, c.needs())
	}
	return append(f, "columns="+lines(columns)).String()
}

func (c column) needs() string {
	typeText := word(c.Type.Base().Kind.String())
	if node := c.Type.Base().Node(); node.Kind != yson.KindString {
		typeText = node.String()
	}
	f := fields{"name=" + word(c.Name), "type=" + typeText}
	f.flag("required", c.Required())
	f.text("expression", c.Expression)
	f.flag("may_lack", c.mayLack)
	f.flag("aggregated", c.aggregated)
	f.list("also", kindNames(c.also))
	f.list("doubtful", kindNames(c.doubtful))
	return f.String()
}

func kindNames(kinds []table.Kind) (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.String())
	}
	return names
}

// fields is a YSON map for people to read. Its methods leave out what is empty.
type fields []string

func (f fields) String() string { return "{" + strings.Join(f, "; ") + "}" }

func (f *fields) flag(key string, set bool) {
	if set {
		*f = append(*f, key+"=%true")
	}
}

func (f *fields) text(key, value string) {
	if value != "" {
		*f = append(*f, key+"="+word(value))
	}
}

func (f *fields) list(key string, values []string) {
	words := slices.Clone(values)
	for i := range words {
		words[i] = word(words[i])
	}
	if len(words) > 0 {
		*f = append(*f, key+"=["+strings.Join(words, "; ")+"]")
	}
}

// lines returns a YSON list with an item on each line.
func lines(items []string) string {
	if len(items) == 0 {
		return "[]"
	}
	return "[\n        " + strings.Join(items, ";\n        ") + "]"
}

var plainWord = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// word returns a YSON string in ASCII.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return (&yson.Node{Kind: yson.KindString, Text: text}).String()
}

// quote returns a word of sh that stands for the text.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// escapePath uses YPath's own escape for the bytes that sh or yt could not carry.
func escapePath(path string) string {
	var escaped strings.Builder
	for path != "" {
		char, size := utf8.DecodeRuneInString(path)
		if char == 0 || char == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, path[0])
		} else {
			escaped.WriteString(path[:size])
		}
		path = path[size:]
	}
	return escaped.String()
}
