package lock

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Options say how an update is made.
type Options struct {
	// Accept has the names of the changes whose consequences the user takes.
	Accept []string
	// Command is what findings tell the user to put before such a name.
	Command string
	// Paused says that the pipeline will not be drained first.
	Paused bool
}

// Verdict is the outcome of holding new code against a stored lock.
type Verdict struct {
	Findings []finding.Finding
	// Next is the lock to store once the findings have no error.
	Next *Lock
	// NeedDrain lists the streams and computations whose changes are safe only after a drain, with the stored lock's Undrained.
	NeedDrain []string
}

// judge holds what the parts of one comparison share.
type judge struct {
	Options
	Verdict
	old   *Stored
	heirs map[asset]string
	// refused has the name of each change that needs accepting.
	refused []string
}

// Judge compares the lock of new code with a stored one, which is nil if nothing has been locked yet.
func Judge(stored *Stored, current *Lock, options Options) Verdict {
	if stored == nil {
		return Verdict{Next: current}
	}
	next := *current
	next.Dropped, next.Undrained = map[string]Dropped{}, stored.Undrained
	maps.Copy(next.Dropped, stored.Dropped)
	j := &judge{Options: options, Verdict: Verdict{Next: &next}, old: stored, heirs: heirsOf(&stored.Lock, current)}
	for _, id := range unionOf(stored.Computations, current.Computations) {
		j.computation(id)
	}
	j.drain()
	for _, name := range options.Accept {
		if !slices.Contains(j.refused, name) {
			j.report(nil, finding.Warning, fmt.Sprintf("there is no change %q to accept%s", name, suggest.Hint(name, j.refused)))
		}
	}
	return j.Verdict
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func unionOf[V any](a, b map[string]V) []string {
	return slices.Compact(sorted(append(order.Keys(a), order.Keys(b)...)))
}

// place is a part of a pipeline.
type place struct {
	// keys lead to it in the lock's text.
	keys []string
	// path names it in changes, and label in messages.
	path, label string
}

func computationPlace(id string) place {
	return place{[]string{"computations", id}, url.QueryEscape(id), fmt.Sprintf("computation %q", id)}
}

func (p place) child(section, noun, name string) place {
	return place{slices.Concat(p.keys, []string{section, name}), Join(p.path, name), fmt.Sprintf("%s, %s %q", p.label, noun, name)}
}

// Join adds a name to a path. It escapes the name, so that a path is one word to a shell and stands for one place.
func Join(path, name string) string {
	if table, isTable := strings.CutPrefix(name, "/"); isTable {
		return path + "//" + url.QueryEscape(table)
	}
	return path + "/" + url.QueryEscape(name)
}

// change names a change for the user to accept. With details, the name fits no other change in that place.
func (p place) change(kind string, details ...string) string {
	if details == nil {
		return kind + "/" + p.path
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", details))
	return fmt.Sprintf("%s/%s.%x", kind, p.path, sum[:2])
}

// refuse reports an error unless the change is accepted. The message says what would happen, and how to migrate.
func (j *judge) refuse(at place, change, format string, args ...any) {
	j.refused = append(j.refused, change)
	if !slices.Contains(j.Accept, change) {
		j.report(at.keys, finding.Error, fmt.Sprintf("%s %s; or accept that with: %s %s", at.label, fmt.Sprintf(format, args...), j.Command, change))
	}
}

func (j *judge) warn(at place, format string, args ...any) {
	j.report(at.keys, finding.Warning, at.label+" "+fmt.Sprintf(format, args...))
}

func (j *judge) report(keys []string, severity finding.Severity, message string) {
	pos := j.old.positionOf(keys)
	j.Findings = append(j.Findings, finding.New(j.old.file, pos, severity, message))
}

func (j *judge) computation(id string) {
	at, before := computationPlace(id), j.old.Computations[id]
	after, kept := j.Next.Computations[id]
	j.sources(at, before, after)
	j.movedTables(at, before, after)
	if !kept {
		j.removedComputation(at, before)
		return
	}
	j.key(at, before, after)
	j.states(at, before, after)
	j.timers(at, before, after)
	j.sinks(at, before, after)
}

func (j *judge) removedComputation(at place, before Computation) {
	var orphans []string
	for name, state := range order.ByKey(before.States) {
		if !state.Table {
			orphans = append(orphans, fmt.Sprintf("the state %q", name))
			j.dropState(Join(at.path, name), state)
		}
	}
	for _, name := range order.Keys(before.Timers) {
		orphans = append(orphans, fmt.Sprintf("the pending timers of %q", name))
	}
	if orphans != nil {
		j.refuse(at, at.change("drop-computation"), "is gone, which orphans %s: under another id, every key starts empty and no such timer fires; keep the id",
			strings.Join(orphans, " and "))
	}
}

func (j *judge) timers(at place, before, after Computation) {
	for name, old := range order.ByKey(before.Timers) {
		timer := at.child("timers", "timer", name)
		switch now, kept := after.Timers[name]; {
		case !kept && old.Retired:
			j.refuse(timer, timer.change("drop-timer"), "is gone, and if one of its timers is still pending, the job fails at every start; "+
				"keep flow.RetireTimer until the last has fired")
		case !kept && strings.HasPrefix(name, ownPrefix):
			j.refuse(timer, timer.change("drop-timer"), "is gone with the last operator that waits for the watermark, so the job fails at every start while one of its timers is pending; "+
				"first deploy code that keeps the operators and gives them no more rows, until the watermark has passed all that they hold")
		case !kept:
			j.refuse(timer, timer.change("drop-timer"), "is gone, so the job fails at every start while one of its timers is pending; "+
				"let them drain first, with flow.RetireTimer(job, %q, ...)", name)
		case now.Clock != old.Clock:
			j.warn(timer, "follows %s instead of %s; pending timers keep their times, and fire by the new clock", now.Clock, old.Clock)
		case !slices.Equal(now.Watches, old.Watches):
			j.warn(timer, "watches other streams; pending timers keep their times, and fire by those streams' watermarks")
		}
	}
}

// sinks only warns, since the tables are the user's, and may have been altered already.
func (j *judge) sinks(at place, before, after Computation) {
	for name, now := range order.ByKey(after.Sinks) {
		old, existed := before.Sinks[name]
		if !existed {
			continue
		}
		sink := at.child("sinks", "sink", name)
		if !slices.Equal(old.Key, now.Key) {
			j.warn(sink, "has the key %q instead of %q; a table keeps its key, so give the sink a new table_path", now.Key, old.Key)
		}
		if columns := j.newColumns(old.Streams, now.Streams); columns != nil {
			j.warn(sink, "may write the new or changed columns %q; the job fails unless its table has them, so alter that first", columns)
		}
	}
}
