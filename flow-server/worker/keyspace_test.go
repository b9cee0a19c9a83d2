package worker

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeyspaceAgreesWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	space, tables, models := newKeyspace(), make([]Table, 3), make([]map[string][]byte, 3)
	for i := range tables {
		space.join(&tables[i])
		models[i] = map[string][]byte{}
	}
	var found *entry // It is mostly that of another key, or erased.
	for step := range 5000 {
		i, key := random.IntN(len(tables)), fmt.Sprint(random.IntN(4))
		value := make([]byte, random.IntN(1<<random.IntN(12)))
		for at := range value {
			value[at] = byte(step + at)
		}
		change := write{table: &tables[i], key: []byte(key), value: value, erase: random.IntN(2) == 0, found: &found}
		change.apply()
		models[i][key] = value
		if change.erase {
			delete(models[i], key)
		}
		isHeld := false
		for i, model := range models {
			want, wanted := model[key]
			if got, present := tables[i].find(key); present != wanted || !bytes.Equal(got, want) || tables[i].count != len(model) {
				t.Fatalf("step %d: table %d has %d keys and %v, %t for %s; want %d and %v, %t", step, i, tables[i].count, got, present, key, len(model), want, wanted)
			}
			isHeld = isHeld || wanted
		}
		if (space.entries[key] != nil) != isHeld {
			t.Fatalf("step %d: the entry of %s is %v", step, key, space.entries[key])
		}
	}
}

func TestRestoredKeysGiveUpTheirValuesOnceErased(t *testing.T) {
	const keys = 4 * maxSpareEntries
	space, table := newKeyspace(), &Table{}
	space.join(table)
	space.expect(keys)
	for i := range keys {
		change := write{table: table, key: fmt.Append(nil, i), value: make([]byte, 300)}
		change.apply()
	}
	entries := slices.Collect(maps.Values(space.entries))
	for _, e := range entries {
		change := write{table: table, key: []byte(e.key), erase: true}
		change.apply()
	}
	// Entries share allocations, so any that is still in use would keep the values of these alive.
	holding := slices.DeleteFunc(entries, func(e *entry) bool { return e.values == nil })
	if len(holding) > maxSpareEntries || len(space.entries) > 0 {
		t.Errorf("%d erased entries have values, and %d keys are left", len(holding), len(space.entries))
	}
}
