package worker_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/flowgo/flowgo/flow-server/worker"
)

func TestSavedRowsGiveBackCopiesOfAnySize(t *testing.T) {
	var rows worker.SavedRows
	var want, got [][]byte
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		key, value := []byte{0, byte(i)}, bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(23)))
		rows.Add(key, value)
		want = append(want, bytes.Clone(key), bytes.Clone(value))
		clear(key)
		clear(value)
	}
	for key, value := range rows.All() {
		got = append(got, key, value)
		_ = append(key, "must not reach the value"...)
	}
	equal(t, rows.Len(), 200)
	equal(t, len(got), len(want))
	for i := range want {
		if !bytes.Equal(got[i], want[i]) {
			t.Fatalf("row %d has changed", i/2)
		}
	}
}
