package suggest_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

func TestHint(t *testing.T) {
	known := []string{"words", "wards", "/state", "id", "NYT::NFlow::TQueueSource"}
	for name, want := range map[string]string{
		"wrods": "words", "Words": "words", "wxrds": "wards", "state": "/state", "TQueueSource": "NYT::NFlow::TQueueSource",
		"at": "", "orders": "", "": "",
	} {
		if want != "" {
			want = `; did you mean "` + want + `"?`
		}
		if got := suggest.Hint(name, known); got != want {
			t.Errorf("the hint for %q is %q, want %q", name, got, want)
		}
	}
}
