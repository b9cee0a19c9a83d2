package provision_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// worldVariable names the file in which the fake yt keeps its clusters.
const worldVariable = "FAKE_YT_WORLD"

// TestMain doubles as the yt command, when a script starts this binary under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "yt" {
		m.Run()
		return
	}
	w, err := loadWorld(os.Getenv(worldVariable))
	if err == nil {
		fmt.Fprintln(os.Stderr, "a tip, as the real one gives")
		err = errors.Join(w.obey(os.Args[1:]), w.save(os.Getenv(worldVariable)))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// world is all that the fake yt knows.
type world struct {
	// Nodes holds attributes by the cluster, a space and the path.
	Nodes map[string]*yson.Node
	// Registrations are each a cluster, a queue and a consumer, with spaces between.
	Registrations []string
	// Changes lists the commands that changed something.
	Changes []string
	// Failures has the errors that the next calls of a command end with.
	Failures map[string][]string
	// SystemTables are those that a new pipeline gets.
	SystemTables []string
}

func loadWorld(file string) (*world, error) {
	data, err := os.ReadFile(file)
	w := &world{}
	return w, errors.Join(err, yson.Unmarshal(data, w))
}

func (w *world) save(file string) error {
	data, err := yson.Marshal(w)
	return errors.Join(err, os.WriteFile(file, data, 0o600))
}

var pathEscape = regexp.MustCompile(`(?s)\\(x[0-9a-f]{2}|.)`)

func unescapePath(path string) string {
	return pathEscape.ReplaceAllStringFunc(path, func(escape string) string {
		if code, err := strconv.ParseUint(escape[min(2, len(escape)):], 16, 8); err == nil {
			return string([]byte{byte(code)})
		}
		return escape[1:]
	})
}

func (w *world) obey(args []string) error {
	cluster, named := strings.CutPrefix(args[0], "--proxy=")
	if !named {
		return fmt.Errorf("no cluster in %q", args)
	}
	command, args := args[1], args[2:]
	if failures := w.Failures[command]; len(failures) > 0 {
		w.Failures[command] = failures[1:]
		return errors.New(failures[0])
	}
	at := func(path string) string { return cluster + " " + unescapePath(path) }
	switch command {
	case "exists":
		fmt.Println(w.Nodes[at(args[0])] != nil)
	case "get":
		text, err := yson.MarshalFormat(w.Nodes[at(strings.TrimSuffix(args[0], "/@"))], yson.FormatPretty)
		fmt.Println(string(text))
		return err
	case "list":
		for key := range w.Nodes {
			if name, inside := strings.CutPrefix(key, at(args[0])+"/"); inside {
				fmt.Println(name)
			}
		}
	case "create":
		w.Changes = append(w.Changes, "create "+at(args[1]))
		if args[0] == "table" {
			return w.put(at(args[1]), args[len(args)-1])
		}
		for _, name := range w.SystemTables {
			_ = w.put(at(args[1])+"/"+name, "{dynamic=%true}")
		}
		return w.put(at(args[1]), "{type="+args[0]+"}")
	case "mount-table":
		if state := w.Nodes[at(args[0])].Get("tablet_state"); state.Text != "mounted" {
			w.Changes, state.Text = append(w.Changes, "mount "+at(args[0])), "mounted"
		}
	case "list-queue-consumer-registrations":
		if slices.Contains(w.Registrations, at(args[1]+" "+args[3])) {
			fmt.Println(`[{"consumer_path" = "..."}]`)
		}
	case "register-queue-consumer":
		w.Registrations = append(w.Registrations, at(args[0]+" "+args[1]))
		w.Changes = append(w.Changes, "register "+at(args[0]))
	default:
		return fmt.Errorf("unknown command %q", command)
	}
	return nil
}

// put adds a node, by default a table. As a cluster does, it spells each column's type in both ways.
func (w *world) put(key, attributes string) error {
	node, err := yson.Parse([]byte(attributes))
	if err != nil {
		return err
	}
	if node.Get("type") == nil {
		node.Set("type", &yson.Node{Kind: yson.KindString, Text: "table"})
	}
	if node.Get("dynamic") != nil && node.Get("tablet_state") == nil {
		node.Set("tablet_state", &yson.Node{Kind: yson.KindString, Text: "unmounted"})
	}
	w.Nodes[key] = node
	given := node.Get("schema")
	if given == nil {
		return nil
	}
	schema, err := table.SchemaFromNode(given)
	if err != nil {
		return err
	}
	node.Set("schema", schema.Node())
	for i, column := range given.Items {
		if function := column.Get("aggregate"); function != nil {
			node.Get("schema").Items[i].Set("aggregate", function)
		}
	}
	return nil
}
