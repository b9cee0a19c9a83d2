package timers_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/flowgo/flowgo/flow-server/worker/internal/timers"
)

// list is the plainest store: timers in the order in which they fire.
type list []timers.Timer

func (l *list) add(t timers.Timer, deduplicate bool) bool {
	at := slices.IndexFunc(*l, func(old timers.Timer) bool { return deduplicate && old.Key == t.Key && old.Trigger == t.Trigger })
	if at < 0 {
		*l = append(*l, t)
		slices.SortStableFunc(*l, func(a, b timers.Timer) int { return cmp.Compare(a.Trigger, b.Trigger) })
	} else if t.Event < (*l)[at].Event {
		(*l)[at] = t
	}
	return at < 0
}

func (l *list) takeDue(reached uint64) (due list) {
	for len(*l) > 0 && (*l)[0].Trigger <= reached {
		due, *l = append(due, (*l)[0]), (*l)[1:]
	}
	return due
}

func (l *list) held() (event, system uint64) {
	event, system = math.MaxUint64, math.MaxUint64
	for _, t := range *l {
		event, system = min(event, t.Event), min(system, t.System)
	}
	return event, system
}

func TestStoreAgreesWithAList(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		store, model := timers.Store{Deduplicate: seed%4 > 0}, list{}
		for i := range 1500 {
			now := uint64(i / (1 + 20*int(seed)))
			timer := timers.Timer{
				Key: fmt.Sprint(random.IntN(1 << seed)), ID: fmt.Append(nil, i), Trigger: now + random.Uint64N(4),
				Event: now + random.Uint64N(500), System: uint64(i), Stalls: uint32(i),
			}
			if store.Add(&timer) != model.add(timer, store.Deduplicate) {
				t.Fatalf("seed %d: only one has grown by %v", seed, timer)
			}
			if random.IntN(100) == 0 {
				var due list
				store.TakeDue(now, func(t timers.Timer) { due = append(due, t) })
				if want := model.takeDue(now); !reflect.DeepEqual(due, want) {
					t.Fatalf("seed %d: %v are due, want %v", seed, due, want)
				}
			}
			if got, want := fmt.Sprint(store.Held()), fmt.Sprint(model.held()); got != want || store.Len() != len(model) {
				t.Fatalf("seed %d: %d timers hold %s, want %d and %s", seed, store.Len(), got, len(model), want)
			}
		}
		if all := slices.AppendSeq(list{}, store.All()); !reflect.DeepEqual(all, model) {
			t.Fatalf("seed %d: %v are left, want %v", seed, all, model)
		}
	}
}
