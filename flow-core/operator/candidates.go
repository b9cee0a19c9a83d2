package operator

import (
	"encoding/binary"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Candidates is the output that feeds a [Ranking]. It leaves out a row that cannot be among the best,
// because the same batch has sent enough greater ones. So few rows travel to the key of each window.
//
// It sends every row if T has a slice, map, pointer or interface, and in a job that is deterministic,
// or has OnFailure or dead letters.
type Candidates[T any] struct {
	ranking *Ranking[T]
	out     *flow.Output[T]
	columns []keyColumn // nil if all rows are sent
}

// NewCandidates declares the ranking's input as an output of another computation, a [flow.Transform].
func (r *Ranking[T]) NewCandidates(job *flow.Job) *Candidates[T] {
	c := &Candidates[T]{ranking: r, out: flow.NewOutput[T](job, r.input)}
	// The caller may change what a row shares once Emit has returned, so such a row cannot be kept.
	if r.n >= 1 && r.compare != nil && !canShare[T]() {
		c.columns = keyColumnsOf(reflect.TypeFor[T](), r.key)
	}
	return c
}

// Emit enters a row for the window with this end. Its event time is the window's last instant.
func (c *Candidates[T]) Emit(ctx *flow.Context, end time.Time, row T) {
	last := end.Add(-1)
	// A late row goes on, so that the ranking counts it.
	if c.columns == nil || last.Before(ctx.Watermark()) || c.admits(ctx, last.Unix(), row) {
		c.out.Emit(ctx, row, flow.WithEventTime(last))
	}
}

// admits reports whether a row may be among the best, and then notes it.
func (c *Candidates[T]) admits(ctx *flow.Context, second int64, row T) bool {
	slots, isSafe := ctx.Value(driver.FinalSlotsKey{}).(*sync.Map)
	if !isSafe {
		return true
	}
	slot, found := slots.Load(c)
	if !found {
		slot, _ = slots.LoadOrStore(c, &shortlist[T]{groups: map[string]*group[T]{}})
	}
	sent := slot.(*shortlist[T])
	sent.mu.Lock()
	defer sent.mu.Unlock()
	best, err := sent.listFor(second, row, c.columns)
	if err != nil {
		return true // Emit reports it.
	}
	if isBeaten(*best, row, c.ranking.n, c.ranking.compare) {
		return false
	}
	*best = keepBest(*best, row, c.ranking.n, c.ranking.compare)
	return true
}

// shortlist has the best rows that one batch has sent. Those of the batch before do not count, since it may have failed.
type shortlist[T any] struct {
	mu     sync.Mutex // for concurrent keys
	groups map[string]*group[T]
	latest *group[T] // most rows are in the same group as the one before
	// row and name spare each row two allocations.
	row  T
	name []byte
}

// group is the rows of one second and key, which the ranking compares with each other.
type group[T any] struct {
	name string
	best []T
}

func (s *shortlist[T]) listFor(second int64, row T, columns []keyColumn) (best *[]T, err error) {
	s.row, s.name = row, binary.LittleEndian.AppendUint64(s.name[:0], uint64(second))
	for _, column := range columns {
		s.name, err = column.codec.Append(s.name, raw.To(&s.row).Add(column.offset))
		if err != nil {
			return nil, err
		}
	}
	if s.latest == nil || s.latest.name != string(s.name) {
		s.latest = s.groups[string(s.name)]
	}
	if s.latest == nil {
		s.latest = &group[T]{name: string(s.name)}
		s.groups[s.latest.name] = s.latest
	}
	return &s.latest.best, nil
}

type keyColumn struct {
	offset uintptr
	codec  *yson.Codec
}

// keyColumnsOf finds columns in a type without pointers. It returns nil unless a field holds each.
func keyColumnsOf(t reflect.Type, names []string) (columns []keyColumn) {
	if !gotypes.IsRecord(t) {
		return nil
	}
	fields := gotypes.YSON.Fields(t)
	for _, name := range names {
		i := slices.IndexFunc(fields, func(f gotypes.Field) bool { return f.Name == name })
		if i < 0 {
			return nil
		}
		codec, err := yson.WriteCodecFor(fields[i].Type)
		if err != nil {
			return nil
		}
		columns = append(columns, keyColumn{fields[i].Offset, codec})
	}
	return columns
}
