package reference

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Node is a resource that logs its hooks to a file, and may depend on another Node.
type Node struct {
	settings NodeSettings
	parent   *Node
	value    atomic.Int64 // batches read it while Reconfigure runs
	unloaded atomic.Bool
}

// NodeSettings are the static parameters of a Node.
type NodeSettings struct {
	Label      string `yson:"label"`
	Log        string `yson:"log"`
	FailLoad   bool   `yson:"fail_load"`
	LoadMillis int64  `yson:"load_ms"`
}

// NodeTuning are the dynamic parameters of a Node.
type NodeTuning struct {
	Value int64 `yson:"value"`
	Fail  bool  `yson:"fail"`
}

// Load takes the parameters and the optional dependency "parent".
func (n *Node) Load(ctx context.Context, rc *flow.ResourceContext[NodeSettings, NodeTuning]) error {
	n.settings = rc.Static
	if err := n.log("load"); err != nil {
		return err
	}
	select {
	case <-time.After(time.Duration(n.settings.LoadMillis) * time.Millisecond):
	case <-ctx.Done():
		return ctx.Err()
	}
	if n.settings.FailLoad {
		return errors.New("load refused")
	}
	parent, err := flow.Dependency[*Node](rc, "parent")
	if err != nil && !errors.Is(err, flow.ErrUnbound) {
		return err
	}
	n.parent = parent
	n.value.Store(rc.Dynamic.Value)
	return nil
}

// Reconfigure takes a new value.
func (n *Node) Reconfigure(_ context.Context, rc *flow.ResourceContext[NodeSettings, NodeTuning]) error {
	if err := n.log("reconfigure"); err != nil {
		return err
	}
	if rc.Dynamic.Fail {
		return errors.New("reconfigure refused")
	}
	n.value.Store(rc.Dynamic.Value)
	return nil
}

// Unload marks the node, so that any later use shows.
func (n *Node) Unload(context.Context) error {
	defer n.unloaded.Store(true)
	return n.log("unload")
}

// Describe returns the labels and values of the node and its ancestors.
func (n *Node) Describe() string {
	if n.unloaded.Load() {
		return "UNLOADED"
	}
	text := fmt.Sprintf("%s=%d", n.settings.Label, n.value.Load())
	if n.parent != nil {
		text += "<" + n.parent.Describe()
	}
	return text
}

func (n *Node) log(hook string) error {
	if n.settings.Log == "" {
		return nil
	}
	file, err := os.OpenFile(n.settings.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, hook, n.settings.Label)
	return errors.Join(err, file.Close())
}
