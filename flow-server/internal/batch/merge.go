package batch

import (
	"errors"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
)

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
