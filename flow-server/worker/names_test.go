package worker_test

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/worker"
)

func TestResolve(t *testing.T) {
	known := []string{"b/seen", "a/seen", "a/total", "total", "a/queue"}
	for name, want := range map[string]string{"b/seen": "b/seen", "queue": "a/queue", "/queue": "a/queue", "total": "total"} {
		equal(t, must(worker.Resolve("state", name, known)), []string{want})
	}
	matches, err := worker.Resolve("state", "seen", known)
	equal(t, matches, []string{"a/seen", "b/seen"})
	fails(t, err, `more than one state is named "seen"; write one of ["a/seen" "b/seen"]`)
	_, err = worker.Resolve("state", "qeue", known)
	fails(t, err, `no state is named "qeue" among ["a/queue"`, `did you mean "queue"?`)
}

func TestResolveASourceThatIsNamedQueue(t *testing.T) {
	known := []string{"read_orders/queue", "read_queue/source"}
	equal(t, must(worker.Resolve("source", "queue", known)), []string{"read_queue/source"})
	equal(t, must(worker.Resolve("source", "orders", known)), []string{"read_orders/queue"})
}

func TestInputsTakeShortNames(t *testing.T) {
	r := pipeline{computations: reader("", "")}.start(t, nil)
	r.send("q", event("a", 1))
	r.run(input("q", event("b", 2)))
	equal(t, r.rows("in"), `["a";1] ["b";2]`)
}
