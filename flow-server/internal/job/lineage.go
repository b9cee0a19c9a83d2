package job

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var errManyParents = errors.New("in a Swift class an output has one parent: emit it with one message's Context, " +
	"or in a swift map set allow_batching_with_relaxed_guarantees, which gives up exactly-once")

// groupFor returns the parents of what a call sends to a target, if the worker would accept them.
func (l *lane) groupFor(sc *scope, input int32, target int) (int32, error) {
	if sc.parents == nil && l.batch.origin(input).feeds[target] {
		return input, nil
	}
	return l.familyFor(sc, input, target)
}

func (l *lane) familyFor(sc *scope, input int32, target int) (int32, error) {
	b, j := l.batch, l.job
	l.hasFamilies = true
	if sc.groups != nil && sc.groups[target] != 0 {
		return sc.groups[target], nil
	}
	// The worker ignores parents from streams that the target does not depend on.
	kept := sc.parents
	if b.streams.restricted {
		kept = slices.DeleteFunc(slices.Clone(kept), func(i int32) bool { return !b.origin(i).feeds[target] })
	}
	switch {
	case len(kept) == 0:
		return 0, fmt.Errorf("it may not derive from %q; add that to the spec's streams_dependency for %q", b.origin(input).name, j.targets[target])
	case len(kept) == 1:
		return kept[0], nil
	case j.swift && !j.spec.RelaxedBatching:
		return 0, errManyParents
	}
	l.draft.Families, l.riskyIDs = append(l.draft.Families, kept), l.riskyIDs || j.swift
	group := ^int32(len(l.draft.Families) - 1)
	if sc.groups == nil {
		sc.groups = l.numbers(len(j.targets))
	}
	for t := range sc.groups {
		if t == target || !b.streams.restricted {
			sc.groups[t] = group
		}
	}
	return group, nil
}

// settleIDs keeps the running call's outputs from sharing an id, which would abort the worker. A
// swift output's id is made of its parents, its stream, and its suffix or position in its group.
func (l *lane) settleIDs(start draftMark) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.riskyIDs = false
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

// gatherGroups makes one group of all items with the same parents.
func (l *lane) gatherGroups(items []wire.Item) {
	same, byParents, rank := map[int32]int32{}, map[string]int32{}, map[int32]int{}
	for i := range items {
		group := items[i].Group
		if _, seen := same[group]; !seen {
			var name []byte
			parents := []int32{group}
			if group < 0 {
				parents = l.draft.Families[^group]
			}
			for _, parent := range parents {
				name = binary.AppendUvarint(name, uint64(parent))
			}
			if _, taken := byParents[string(name)]; !taken {
				byParents[string(name)], rank[group] = group, i
			}
			same[group] = byParents[string(name)]
		}
		items[i].Group = same[group]
	}
	slices.SortStableFunc(items, func(a, b wire.Item) int { return rank[a.Group] - rank[b.Group] })
}

// outputID is the part of an id that tells apart the outputs of one group.
type outputID struct {
	stream    int64
	byPayload bool
	text      string
}

// dropRepeats leaves out the later of equal messages that take their id from their payload. Any
// other repeat is an error. It overwrites the group.
func (l *lane) dropRepeats(group []wire.Item) ([]wire.Item, error) {
	if !slices.ContainsFunc(group, func(it wire.Item) bool { return it.ID != driver.IDFromPosition }) {
		return group, nil
	}
	seen, positions, kept := map[outputID]bool{}, map[int64]uint64{}, group[:0]
items:
	for _, it := range group {
		for range 1 + it.More {
			id := outputID{stream: it.Stream, byPayload: it.ID == driver.IDFromPayload}
			if it.ID == driver.IDFromPosition {
				id.text = l.positionText(positions[id.stream])
			} else {
				id.text = l.arena.String(l.draft.At(it.Name))
			}
			switch {
			case it.Undistributed:
			case seen[id] && id.byPayload:
				continue items
			case seen[id]:
				return nil, fmt.Errorf("two outputs of one parent to one stream would share an id that ends in %.100q; give each its own suffix", id.text)
			default:
				seen[id] = true
			}
			positions[id.stream]++
		}
		kept = append(kept, it)
	}
	return kept, nil
}

// positionText spells a position as the worker does, since a user's suffix could spell the same:
// in hex, after a digit that counts the digits less one.
func (l *lane) positionText(position uint64) string {
	var buffer [17]byte
	text := strconv.AppendUint(buffer[:1], position, 16)
	text[0] = "0123456789abcdef"[len(text)-2]
	return l.arena.String(text)
}
