package batch

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// settleIDs keeps the running call's outputs from sharing an id, which would abort the worker. A
// swift output's id is made of its parents, its stream, and its suffix or position in its group.
func (l *lane) settleIDs(start draftMark) error {
	items := l.draft.Items[start.items:]
	if len(items) < 2 {
		return nil
	}
	if slices.ContainsFunc(items, func(it wire.Item) bool { return it.Group != items[0].Group }) {
		l.gatherGroups(items)
	}
	kept := items[:0]
	for len(items) > 0 {
		n := wire.Run(items)
		distinct, err := l.dropRepeats(items[:n])
		if err != nil {
			return err
		}
		kept, items = append(kept, distinct...), items[n:]
	}
	l.draft.Items = l.draft.Items[:start.items+len(kept)]
	return nil
}

// gatherGroups makes one group of all items with the same parents, in the place of the first.
func (l *lane) gatherGroups(items []wire.Item) {
	firstOfGroup, firstOfParents := map[int32]int{}, map[string]int{}
	for i, item := range items {
		if _, seen := firstOfGroup[item.Group]; seen {
			continue
		}
		parents := l.parentsKey(item.Group)
		if _, seen := firstOfParents[parents]; !seen {
			firstOfParents[parents] = i
		}
		firstOfGroup[item.Group] = firstOfParents[parents]
	}
	for i := range items {
		items[i].Group = items[firstOfGroup[items[i].Group]].Group
	}
	slices.SortStableFunc(items, func(a, b wire.Item) int { return firstOfGroup[a.Group] - firstOfGroup[b.Group] })
}

// parentsKey returns a string that is equal for the groups with equal parents.
func (l *lane) parentsKey(group int32) string {
	parents := []int32{group}
	if group < 0 {
		parents = l.draft.Families[^group]
	}
	var key []byte
	for _, parent := range parents {
		key = binary.AppendUvarint(key, uint64(parent))
	}
	return string(key)
}

// outputID is the part of an id that tells apart the outputs of one group, where that is not their position.
// The worker ends a suffix with a space, so none can equal a position or a hash.
type outputID struct {
	stream int64
	mode   driver.IDMode
	text   string
}

// dropRepeats leaves out the later of equal messages that take their id from their payload. A
// repeated suffix is an error. It overwrites the group.
func (l *lane) dropRepeats(group []wire.Item) ([]wire.Item, error) {
	seen, kept := map[outputID]bool{}, group[:0]
	for _, it := range group {
		if it.ID == driver.IDFromPosition || it.Undistributed {
			kept = append(kept, it)
			continue
		}
		id := outputID{it.Stream, it.ID, raw.String(l.draft.At(it.Name))}
		switch {
		case !seen[id]:
			seen[id] = true
			kept = append(kept, it)
		case it.ID == driver.IDFromSuffix:
			return nil, fmt.Errorf("two outputs of one parent to one stream would share an id that ends in %.100q; give each its own suffix", id.text)
		}
	}
	return kept, nil
}
