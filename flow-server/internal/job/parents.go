package job

import (
	"cmp"
	"errors"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// A response lists the parents of each run of outputs anew. A call that goes back and forth between
// all of its messages and one of them would thus send the square of their number.
const (
	// listedParents is how many parents a call may list for each of its messages and outputs.
	listedParents = 4
	// fewestListed lets a small call list what it likes. A swift call that lists too much can only be
	// refused, so it may list more.
	fewestListed, fewestListedSwift = 64, 16 << 10
	// maxMergedParents is how many parents the contexts that a call merges may have in all, beyond listedParents for each message.
	maxMergedParents = 4 << 20
)

var (
	errManyListed = errors.New("the outputs have so many different sets of parents that the response would be far larger than the batch; " +
		"emit with one message's Context or with the call's own, and use flow.Merge for fewer messages")
	errManyMerged = errors.New("flow.Merge has been given millions of parents in one call; " +
		"merge only the messages that an output needs, or use the call's own Context")
)

// boundParents keeps the parents that the running call lists in proportion to its messages and outputs.
func (l *lane) boundParents(start draftMark) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hasFamilies = false
	items := l.draft.Items[start.items:]
	allowed := listedParents * (len(l.members) + len(items))
	if l.job.swift {
		// Here parents make up the id, and settleIDs has already gathered the equal sets.
		if l.countListed(items) > max(allowed, fewestListedSwift) {
			return errManyListed
		}
		return nil
	}
	allowed = max(allowed, fewestListed)
	if l.countListed(items) <= allowed {
		return nil
	}
	// Order counts only within a stream.
	slices.SortStableFunc(items, func(a, b wire.Item) int { return cmp.Compare(a.Stream, b.Stream) })
	l.shortenFamilies(items, allowed)
	return nil
}

func (l *lane) countListed(items []wire.Item) (count int) {
	for ; len(items) > 0; items = items[wire.Run(items):] {
		if group := items[0].Group; group < 0 {
			count += len(l.draft.Families[^group])
		}
	}
	return count
}

// shortenFamilies lists only the earliest parent of each run that the allowance does not cover.
// Outside the swift classes, the worker takes nothing from an output's parents but their earliest
// event time and their key, so the outputs and their order stay the same.
func (l *lane) shortenFamilies(items []wire.Item, allowed int) {
	earliest := map[int32]int32{}
	for len(items) > 0 {
		run, group := items[:wire.Run(items)], items[0].Group
		items = items[len(run):]
		if group >= 0 {
			continue
		}
		family := l.draft.Families[^group]
		if len(family) <= allowed {
			allowed -= len(family)
			continue
		}
		if _, known := earliest[group]; !known {
			earliest[group] = l.batch.earliest(family)
		}
		for i := range run {
			run[i].Group = earliest[group]
		}
	}
}

// earliest returns the input with the lowest event time.
func (b *batch) earliest(inputs []int32) int32 {
	r := b.request
	return slices.MinFunc(inputs, func(i, j int32) int {
		return cmp.Compare(r.Number(r.Inputs[i].EventTime), r.Number(r.Inputs[j].EventTime))
	})
}
