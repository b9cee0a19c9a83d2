//go:build !race

package rowcodec_test

import "testing"

// The race detector makes pools drop what they hold, so the budgets do not apply under it.
func TestAllocationBudgets(t *testing.T) {
	for _, s := range shapes() {
		read, write := s.loops(t)
		if reading, writing := testing.AllocsPerRun(100, read), testing.AllocsPerRun(100, write); reading > s.reading || writing > s.writing {
			t.Errorf("%s: %v allocations to read and %v to write, want at most %v and %v", s.name, reading, writing, s.reading, s.writing)
		}
	}
}
