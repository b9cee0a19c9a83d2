package flowtest_test

import (
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestRefusalsComeWithTheErrorsOfTheCheck(t *testing.T) {
	failures := failuresOf(func(t flowtest.TB) {
		flowtest.New(t, "", tallyV1, flowtest.Spec("tally", "{max_local_message_byte_size = 1; process_function_graph = {a = 1}}"))
	})
	for _, want := range []string{"max_local_message_byte_size must be", "does not model it"} {
		if !strings.Contains(failures, want) {
			t.Errorf("%q is not in:\n%s", want, failures)
		}
	}
}
