package ui

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// The searches in this file link the items of different batches. They have no index, so that
// the run pays nothing for the trails that nobody looks at.

// findOutput returns where the writer of an item's stream gave it out.
func (w window) findOutput(at place, writer string) (place, bool) {
	if at.isOutput() {
		return at, true
	}
	for _, b := range slices.Backward(w.before(at.batch)) {
		if b.computation != writer {
			continue
		}
		for i := range b.outputs {
			if isSame(&b.outputs[i], at.item()) {
				return place{b, len(b.inputs) + i}, true
			}
		}
	}
	return place{}, false
}

// findInput returns where a reader took or skipped an item.
func (w window) findInput(at place, reader string) (place, bool) {
	candidates := w.after(at.batch)
	if !at.isOutput() {
		if at.batch.computation == reader {
			return at, true
		}
		candidates = w // Another reader may have had it first.
	}
	for _, b := range candidates {
		if b.computation != reader {
			continue
		}
		for i := range b.items {
			if found := (place{b, i}); isSame(found.item(), at.item()) && !found.isOutput() {
				return found, true
			}
		}
	}
	return place{}, false
}

func (b *batch) changesOf(key string) (changes []worker.Change) {
	for _, c := range b.changes {
		if c.Key == key {
			changes = append(changes, c)
		}
	}
	return changes
}

// onlyErase reports whether there are changes, and none of them leaves a value.
func onlyErase(changes []worker.Change) bool {
	return len(changes) > 0 && !slices.ContainsFunc(changes, func(c worker.Change) bool { return c.After != nil })
}

// earlierInState returns the latest messages before an input that had its key, in batches that changed the key's state.
// It stops where that state was erased.
func (w window) earlierInState(input place) (found []place) {
	key, last := input.item().Key, input.batch
	for _, b := range slices.Backward(w[:len(w.before(last))+1]) {
		if b.computation != last.computation {
			continue
		}
		changes, end := b.changesOf(key), len(b.inputs)
		if b == last {
			end = input.index
		} else if onlyErase(changes) {
			break
		}
		for i := end - 1; i >= 0 && len(changes) > 0; i-- {
			if b.inputs[i].Key == key && b.inputs[i].Kind == worker.MessageItem {
				found = append(found, place{b, i})
			}
		}
		if len(found) >= maxBranches {
			return found[:maxBranches]
		}
	}
	return found
}

// laterFromState returns the first messages that later inputs of the same key led to, if an input's batch
// has left something in the key's state. It stops where that state is erased.
func (w window) laterFromState(input place) (found []place) {
	key, first := input.item().Key, input.batch
	if changes := first.changesOf(key); len(changes) == 0 || onlyErase(changes) {
		return nil
	}
	for _, b := range w[len(w.before(first)):] {
		if b.computation != first.computation {
			continue
		}
		from := 0
		if b == first {
			from = input.index + 1
		}
		found = append(found, b.messagesOf(key, from)...)
		if len(found) >= maxBranches || onlyErase(b.changesOf(key)) {
			break
		}
	}
	return found[:min(len(found), maxBranches)]
}

// messagesOf returns the messages that a key's inputs have led to, from one position among the inputs on.
func (b *batch) messagesOf(key string, from int) (found []place) {
	for i := range b.outputs {
		out := &b.outputs[i]
		if out.Kind == worker.MessageItem && len(out.Parents) > 0 && out.Parents[0] >= from && b.inputs[out.Parents[0]].Key == key {
			found = append(found, place{b, len(b.inputs) + i})
		}
	}
	return found
}
