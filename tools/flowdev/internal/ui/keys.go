package ui

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

const (
	maxRecentKeys = 8
	maxTimers     = 100
	// maxLinkedKey is the longest key that an address can carry.
	maxLinkedKey = 2 << 10
)

// keyView is a key of a computation. Ref looks it up, unless it is empty.
type keyView struct {
	Ref  string `json:"ref"`
	Data string `json:"data"`
}

func (p *Page) viewKey(computation, key string) keyView {
	view := keyView{Data: cut(p.show.Key(computation, key))}
	if len(key) <= maxLinkedKey {
		view.Ref = hex.EncodeToString([]byte(key))
	}
	return view
}

// valueView is what a table holds for a key. Only a change has Before.
type valueView struct {
	Table  string `json:"table"`
	Key    string `json:"key,omitempty"`
	Before string `json:"before,omitempty"`
	Value  string `json:"value"`
}

func (p *Page) value(t *worker.Table, value []byte) string { return cut(p.show.Value(t, value)) }

type timerView struct {
	Stream    string `json:"stream"`
	Trigger   int64  `json:"trigger"`
	EventTime int64  `json:"eventTime"`
}

// keyState is all that a computation keeps for one key.
type keyState struct {
	Key        string      `json:"key"`
	States     []valueView `json:"states"`
	Timers     []timerView `json:"timers"`
	MoreTimers int         `json:"moreTimers"`
}

func (p *Page) node(r *http.Request) (worker.Node, error) {
	name := r.FormValue("computation")
	node, known := p.nodes[name]
	if !known {
		return node, fmt.Errorf("the pipeline has no computation %q", name)
	}
	return node, nil
}

// keyColumns returns the columns that a user types to name a key.
func keyColumns(node worker.Node) *table.Schema {
	return table.Concat(node.Key).WithDeclaredNames().WithoutComputed()
}

// recentKeys lists the keys that a computation has seen last.
func (p *Page) recentKeys(r *http.Request) ([]keyView, error) {
	node, err := p.node(r)
	if err != nil {
		return nil, err
	}
	var views []keyView
	seen := map[string]bool{"": true}
	for _, b := range slices.Backward(p.window()) {
		for i := len(b.inputs) - 1; i >= 0 && b.computation == node.Name && len(views) < maxRecentKeys; i-- {
			if key := b.inputs[i].Key; !seen[key] {
				seen[key] = true
				views = append(views, p.viewKey(node.Name, key))
			}
		}
	}
	return views, nil
}

// lookUpKey takes the ref of a key, or a value for each of its columns.
func (p *Page) lookUpKey(r *http.Request) (keyState, error) {
	node, err := p.node(r)
	if err != nil {
		return keyState{}, err
	}
	key, err := hex.DecodeString(r.FormValue("key"))
	if err == nil && len(key) == 0 {
		key, err = parseKey(keyColumns(node), r.Form["value"])
	}
	if err != nil {
		return keyState{}, err
	}
	found, err := p.worker.Key(node.Name, key)
	if err != nil {
		return keyState{}, err
	}
	state := keyState{Key: cut(p.show.Key(node.Name, found.Key)), MoreTimers: max(0, len(found.Timers)-maxTimers)}
	for _, s := range found.States {
		state.States = append(state.States, valueView{Table: s.Table.Name, Value: p.value(s.Table, s.Value)})
	}
	for _, t := range found.Timers[:len(found.Timers)-state.MoreTimers] {
		state.Timers = append(state.Timers, timerView{t.Stream, unix(t.Trigger), unix(t.EventTime)})
	}
	return state, nil
}

func parseKey(columns *table.Schema, typed []string) ([]byte, error) {
	names := columns.Names()
	if len(typed) != len(names) {
		return nil, fmt.Errorf("the key has the columns %v, but %d values are given", names, len(typed))
	}
	values := make([]*yson.Node, len(typed))
	for i, text := range typed {
		values[i] = &yson.Node{Kind: yson.KindString, Text: text}
		if columns.StoredAs(i) == "boolean" && (text == "true" || text == "false") {
			values[i] = &yson.Node{Kind: yson.KindBool, Bool: text == "true"}
		}
	}
	return columns.FromValues(nil, values)
}
