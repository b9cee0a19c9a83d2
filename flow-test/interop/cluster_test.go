//go:build interop

package interop_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
)

// cluster stands in for as much of YTsaurus's HTTP API as creating tables takes.
type cluster struct {
	address string
	// system holds the attributes of the tables that a new pipeline gets, by name.
	system *yson.Node

	mu sync.Mutex
	// nodes holds attributes by path, as they were given.
	nodes         map[string]*yson.Node
	registrations []*yson.Node
	// changes counts the commands that changed something.
	changes int
	// unresolved is how many of the next mounts do not find their table yet.
	unresolved int
}

func newCluster(t *testing.T, system *yson.Node) *cluster {
	c := &cluster{system: system, nodes: map[string]*yson.Node{}}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.address = server.Listener.Addr().String()
	return c
}

// failure is an error as the API reports it.
type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

const resolveError = 500

// command is an entry of the API's description of itself.
type command struct {
	Name     string `json:"name"`
	Input    string `json:"input_type"`
	Output   string `json:"output_type"`
	Volatile bool   `json:"is_volatile"`
	Heavy    bool   `json:"is_heavy"`
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/api/v4" {
		var commands []command
		for i, name := range strings.Fields(`exists get list list_queue_consumer_registrations
			create mount_table register_queue_consumer start_transaction ping_transaction commit_transaction`) {
			commands = append(commands, command{Name: name, Input: "null", Output: "structured", Volatile: i >= 4})
		}
		_ = json.NewEncoder(w).Encode(commands)
		return
	}
	body, _ := io.ReadAll(r.Body)
	parameters, err := yson.Parse([]byte(cmp.Or(r.Header.Get("X-YT-Parameters"), string(body))))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	result, failed := c.obey(path.Base(r.URL.Path), parameters)
	if failed != nil {
		text, _ := json.Marshal(failed)
		w.Header().Set("X-YT-Error", string(text))
		w.Header().Set("X-YT-Response-Code", fmt.Sprint(failed.Code))
		http.Error(w, string(text), http.StatusBadRequest)
		return
	}
	// This format escapes every byte that is not ASCII, as a cluster does.
	text, _ := yson.Marshal(result)
	_, _ = w.Write(text)
}

func (c *cluster) obey(name string, parameters *yson.Node) (any, *failure) {
	at := cmp.Or(parameters.Get("path"), &yson.Node{}).Text
	switch name {
	case "exists":
		return map[string]bool{"value": c.nodes[at] != nil}, nil
	case "get":
		return c.get(at, parameters.Get("attributes"))
	case "list":
		return c.children(at), nil
	case "create":
		return map[string]string{"node_id": "1-2-3-4"}, c.create(at, parameters)
	case "mount_table":
		return struct{}{}, c.mount(at)
	case "list_queue_consumer_registrations":
		return slices.DeleteFunc(append([]*yson.Node{}, c.registrations...), func(r *yson.Node) bool {
			return !r.Get("queue_path").Equal(parameters.Get("queue_path")) || !r.Get("consumer_path").Equal(parameters.Get("consumer_path"))
		}), nil
	case "register_queue_consumer":
		c.changes++
		c.registrations = append(c.registrations, only(parameters, "queue_path", "consumer_path", "vital"))
	}
	return map[string]string{"transaction_id": "1-2-3-4"}, nil
}

func only(node *yson.Node, keys ...string) *yson.Node {
	node = node.Clone()
	node.Pairs = slices.DeleteFunc(node.Pairs, func(pair yson.Pair) bool { return !slices.Contains(keys, pair.Key) })
	return node
}

func text(s string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: s} }

func (c *cluster) children(folder string) []string {
	names := []string{}
	for at := range c.nodes {
		if name, inside := strings.CutPrefix(at, folder+"/"); inside {
			names = append(names, name)
		}
	}
	return names
}

// get serves PATH/@NAME, and PATH/@ with a list of names.
func (c *cluster) get(at string, wanted *yson.Node) (any, *failure) {
	at, name, _ := strings.Cut(at, "/@")
	node := c.nodes[at].Clone()
	if node == nil {
		return nil, &failure{resolveError, "Error resolving path " + at}
	}
	if name != "" {
		return node.Get(name), nil
	}
	if schema, err := table.SchemaFromNode(node.Get("schema")); err == nil {
		node.Set("schema", schema.Node())
	}
	var names []string
	if _, err := wanted.Decode(&names); err != nil {
		return nil, &failure{1, err.Error()}
	}
	return only(node, names...), nil
}

func (c *cluster) create(at string, parameters *yson.Node) *failure {
	if c.nodes[at] != nil {
		return nil
	}
	kind, node := parameters.Get("type"), parameters.MapAt("attributes")
	if kind.Text == "table" {
		if err := checkTable(node); err != nil {
			return &failure{1, err.Error()}
		}
		node.Set("tablet_state", text("unmounted"))
	}
	if kind.Text == "pipeline" && node.Get("initialize_tables") == nil {
		node.Set("pipeline_format_version", &yson.Node{Kind: yson.KindInt, Int: 1})
		for _, table := range c.system.Clone().Pairs {
			table.Value.Set("type", text("table"))
			table.Value.Set("tablet_state", text("transient"))
			c.nodes[at+"/"+table.Key] = table.Value
		}
	}
	node.Delete("initialize_tables")
	node.Set("type", kind)
	c.nodes[at] = node
	c.changes++
	return nil
}

// checkTable holds a dynamic table to the rules of YTsaurus, and drops what only repeats a default.
func checkTable(node *yson.Node) error {
	schema := node.Get("schema")
	if _, err := table.SchemaFromNode(schema); err != nil {
		return err
	}
	keys := 0
	for i, column := range schema.Items {
		if column.Get("sort_order") != nil {
			keys++
		}
		required := column.Get("required") != nil && column.Get("required").Bool
		if column.Get("sort_order") != nil && keys != i+1 || column.Get("expression") != nil && (required || keys != i+1) {
			return fmt.Errorf("the column %v is not allowed there", column)
		}
		if !required {
			column.Delete("required")
		}
	}
	if !schema.Attr("strict").Bool || schema.Attr("unique_keys").Bool != (keys > 0) || keys == len(schema.Items) {
		return fmt.Errorf("the schema %v is not that of a dynamic table", schema)
	}
	return nil
}

func (c *cluster) mount(at string) *failure {
	if c.nodes[at] == nil || c.unresolved > 0 {
		c.unresolved--
		return &failure{resolveError, "Error resolving path " + at}
	}
	if state := c.nodes[at].Get("tablet_state"); state.Text != "mounted" {
		state.Text = "mounted"
		c.changes++
	}
	return nil
}

// with runs f while no request is being served.
func (c *cluster) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// take returns all that the cluster holds, by path or registration, and empties it.
func (c *cluster) take() (objects map[string]*yson.Node) {
	c.with(func() {
		objects = c.nodes
		for _, r := range c.registrations {
			objects["the registration of "+r.Get("consumer_path").Text] = r
		}
		c.nodes, c.registrations = map[string]*yson.Node{}, nil
	})
	return objects
}
