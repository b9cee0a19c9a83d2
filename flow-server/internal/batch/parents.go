package batch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// A group names the parents of an item in a draft: it is the index of its one input, or else refers
// to a family, which is a list of several.
//
// A response lists the parents of each run of outputs anew. A call that goes back and forth between
// all of its messages and one of them would thus send the square of their number.
const (
	// listedParents is how many parents a call may list for each of its messages and outputs.
	listedParents = 4
	// fewestListed lets a small call list what it likes. A swift call that lists too much can only be
	// refused, so it may list more.
	fewestListed, fewestListedSwift = 64, 16 << 10
)

var (
	errManyParents = misconfigured("in a Swift class an output has one parent: emit it with one message's Context, " +
		"or in a swift map set allow_batching_with_relaxed_guarantees, which gives up exactly-once")
	errManyListed = errors.New("the outputs have so many different sets of parents that the response would be far larger than the batch; " +
		"emit with one message's Context or with the call's own, and use flow.Merge for fewer messages")
)

// groupFor returns the parents of what a call sends to a target, if the worker would accept them.
func (l *lane) groupFor(sc *scope, input int32, target int) (int32, error) {
	b := l.batch
	if sc.parents == nil && b.origins[input].Feeds[target] {
		return input, nil
	}
	l.needsReview = true
	if sc.groups != nil && sc.groups[target] != 0 {
		return sc.groups[target], nil
	}
	// The worker ignores parents from streams that the target does not depend on.
	kept := sc.parents
	if b.streams.Restricted {
		kept = slices.DeleteFunc(slices.Clone(kept), func(i int32) bool { return !b.origins[i].Feeds[target] })
	}
	switch {
	case len(kept) == 0:
		return 0, l.refuseParent(b.origins[input], l.plan.Targets[target])
	case len(kept) == 1:
		return kept[0], nil
	case l.plan.Swift && !l.plan.Spec.RelaxedBatching:
		return 0, errManyParents
	}
	return l.addFamily(sc, kept, target), nil
}

func (l *lane) refuseParent(from *plan.Origin, target string) error {
	if from.Timer != nil && slices.Contains(l.plan.Spec.Dependencies[from.Name], target) && from.Name != target {
		return misconfigured("it may not derive from %q, which may derive from it, and Flow allows no cycle of timers; a timer's handler can set "+
			"the timers whose names sort after its own, so rename yours, or give both their order in the spec's streams_dependency", from.Name)
	}
	return misconfigured("it may not derive from %q; add that to the spec's streams_dependency for %q", from.Name, target)
}

// addFamily returns the group of these parents, and notes it in the scope for every target that it serves.
func (l *lane) addFamily(sc *scope, parents []int32, target int) int32 {
	l.draft.Families = append(l.draft.Families, parents)
	group := ^int32(len(l.draft.Families) - 1)
	if sc.groups == nil {
		sc.groups = l.numbers(len(l.plan.Targets))
	}
	for t := range sc.groups {
		if t == target || !l.batch.streams.Restricted {
			sc.groups[t] = group
		}
	}
	return group
}

// boundParents keeps the parents that the running call lists in proportion to its messages and outputs.
func (l *lane) boundParents(items []wire.Item, inputs int) error {
	allowed := listedParents * (inputs + len(items))
	if l.plan.Swift {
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
	return slices.MinFunc(inputs, func(i, j int32) int { return b.eventTime(i).compare(b.eventTime(j)) })
}

// maxMergedParents is how many parents the contexts that a call merges may have in all, beyond
// listedParents for each input of the batch.
const maxMergedParents = 4 << 20

var errManyMerged = errors.New("flow.Merge has been given millions of parents in one call; " +
	"merge only the messages that an output needs, or use the call's own Context")

func (sc *scope) Merge(calls []*driver.Call) *driver.Call {
	l, widest := sc.lane, sc.widestOf(calls)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return widest // the call will fail, so no more memory is spent on it
	}
	var inputs []int32
	for _, call := range calls {
		inputs = appendMissing(inputs, call, widest)
	}
	if len(inputs) == 0 && scopeOf(widest).own == nil {
		return widest
	}
	inputs = append(append(inputs, widest.Index()), scopeOf(widest).parents...)
	slices.Sort(inputs)
	inputs = slices.Compact(inputs)
	l.mergedParents += len(inputs)
	l.needsReview = true
	if l.mergedParents > maxMergedParents+listedParents*len(l.batch.origins) {
		l.failLocked(errManyMerged)
		return widest
	}
	return l.newExtraCall(l.scopeOf(inputs), inputs[0])
}

// widestOf returns the call with the most inputs. It panics unless all belong to the running handler.
func (sc *scope) widestOf(calls []*driver.Call) *driver.Call {
	widest := calls[0]
	for _, call := range calls {
		if !call.Live() {
			panic(misuse(call))
		}
		if scopeOf(call).lane != sc.lane {
			panic("flow.Merge got the contexts of different handler calls")
		}
		if len(scopeOf(call).parents) > len(scopeOf(widest).parents) {
			widest = call
		}
	}
	return widest
}

func scopeOf(call *driver.Call) *scope { return call.Scope().(*scope) }

// appendMissing appends the inputs of a call that another lacks.
func appendMissing(dst []int32, call, other *driver.Call) []int32 {
	if call == other {
		return dst
	}
	inputs := scopeOf(call).parents
	if inputs == nil {
		inputs = []int32{call.Index()}
	}
	for _, input := range inputs {
		_, found := slices.BinarySearch(scopeOf(other).parents, input)
		if !found && input != other.Index() {
			dst = append(dst, input)
		}
	}
	return dst
}
