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
// It sends every row if T has a slice, map, pointer or interface, and in a job that is a source, is
// deterministic, or has OnFailure or dead letters.
type Candidates[T any] struct {
	out       *flow.Output[T]
	shortlist *shortlist[T] // nil if all rows are sent
}

// NewCandidates declares the ranking's input as an output of another computation, a [flow.Transform].
func (r *Ranking[T]) NewCandidates(job *flow.Job) *Candidates[T] {
	return &Candidates[T]{flow.NewOutput[T](job, r.input), newShortlist(r)}
}

// Emit enters a row for the window with this end. Its event time is the window's last instant.
func (c *Candidates[T]) Emit(ctx *flow.Context, end time.Time, row T) {
	last := end.Add(-1)
	// A late row goes on, so that the ranking counts it.
	if c.shortlist == nil || last.Before(ctx.Watermark()) || c.shortlist.admits(ctx, last.Unix(), row) {
		c.out.Emit(ctx, row, flow.WithEventTime(last))
	}
}

// shortlist has the best rows that the running batch has sent. It takes none over from the batch
// before, which may have failed.
type shortlist[T any] struct {
	ranking *Ranking[T]
	columns []keyColumn

	mu    sync.Mutex // for concurrent keys
	batch any
	// best has a list for each second and key, which is how the ranking groups its rows.
	best map[string]*[]T
	// row and group spare each row two allocations.
	row   T
	group []byte
}

type keyColumn struct {
	offset uintptr
	codec  *yson.Codec
}

// newShortlist returns nil for rows that the caller could change after Emit, or whose key cannot be read from them.
func newShortlist[T any](r *Ranking[T]) *shortlist[T] {
	t := reflect.TypeFor[T]()
	if r.n < 1 || r.compare == nil || !gotypes.IsRecord(t) || canShare[T]() {
		return nil
	}
	s := &shortlist[T]{ranking: r, best: map[string]*[]T{}}
	fields := gotypes.YSON.Fields(t)
	for _, name := range r.key {
		i := slices.IndexFunc(fields, func(f gotypes.Field) bool { return f.Name == name })
		if i < 0 {
			return nil
		}
		codec, err := yson.WriteCodecFor(fields[i].Type)
		if err != nil {
			return nil
		}
		s.columns = append(s.columns, keyColumn{fields[i].Offset, codec})
	}
	return s
}

// admits reports whether a row may be among the best, and then notes it.
func (s *shortlist[T]) admits(ctx *flow.Context, second int64, row T) bool {
	batch := ctx.Value(driver.FinalBatchKey{})
	if batch == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if batch != s.batch {
		s.batch = batch
		clear(s.best)
	}
	best, err := s.listFor(second, row)
	if err != nil {
		return true // Emit reports it.
	}
	if isBeaten(*best, row, s.ranking.n, s.ranking.compare) {
		return false
	}
	*best = keepBest(*best, row, s.ranking.n, s.ranking.compare)
	return true
}

func (s *shortlist[T]) listFor(second int64, row T) (best *[]T, err error) {
	s.row, s.group = row, binary.LittleEndian.AppendUint64(s.group[:0], uint64(second))
	for _, column := range s.columns {
		s.group, err = column.codec.Append(s.group, raw.To(&s.row).Add(column.offset))
		if err != nil {
			return nil, err
		}
	}
	best = s.best[string(s.group)]
	if best == nil {
		best = new([]T)
		s.best[string(s.group)] = best
	}
	return best, nil
}
