package worker

import (
	"testing"
)

func TestLex(t *testing.T) {
	for n, want := range map[uint64]string{0: "00", 15: "0f", 16: "110", 256: "2100", infinity: "fffffffffffffffff"} {
		if got := string(appendLex(nil, n)); got != want {
			t.Errorf("lex(%d) = %s, want %s", n, got, want)
		}
	}
}
