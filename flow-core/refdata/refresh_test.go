package refdata_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
)

// counter is a dependency that counts its calls, unless a fault is set.
type counter struct {
	calls atomic.Int64
	fault atomic.Pointer[func(context.Context) (int64, error)]
}

func (c *counter) setFault(fault func(context.Context) (int64, error)) { c.fault.Store(&fault) }

var counted = refdata.ClassFrom("Counted", "source", func(ctx context.Context, c *counter) (int64, error) {
	calls := c.calls.Add(1)
	if fault := c.fault.Load(); fault != nil {
		return (*fault)(ctx)
	}
	return calls, nil
})

func away(context.Context) (int64, error) { return 0, errors.New("away") }

// withCounter runs a test on a virtual clock.
func withCounter(t *testing.T, dynamic string, test func(*testing.T, *hosted[int64], *counter)) {
	synctest.Test(t, func(t *testing.T) {
		source := &counter{}
		h, err := load[int64](t, counted, "{}", dynamic, source)
		must(t, err)
		test(t, h, source)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRefreshesOnAPeriodAChangeAndARevision(t *testing.T) {
	withCounter(t, "{}", func(t *testing.T, h *hosted[int64], source *counter) {
		pass(59 * time.Second)
		equal(t, h.get(), 1)
		pass(time.Second)
		equal(t, h.get(), 2)

		h.reconfigure(`{period = "5s"}`)
		equal(t, h.get(), 3)
		pass(10 * time.Second)
		equal(t, h.get(), 5)

		source.setFault(func(ctx context.Context) (int64, error) { return refdata.Revision(ctx).ID, nil })
		h.rc.Revision = node(t, "{revision_id = 77}")
		h.reconfigure(`{period = "5s"}`)
		equal(t, h.get(), 77)
	})
}

func TestABatchSeesOneSnapshot(t *testing.T) {
	withCounter(t, `{max_age = "2m"}`, func(t *testing.T, h *hosted[int64], source *counter) {
		batch := newBatch()
		first, _ := h.Get(batch)
		pass(time.Minute)
		next, _ := h.Get(newBatch())
		source.setFault(away)
		pass(time.Hour)
		again, err := h.Get(batch)
		must(t, err)
		equal(t, [3]int64{first, next, again}, [3]int64{1, 2, 1})
	})
}

func TestAFailedRefreshKeepsTheDataAndShowsItsAge(t *testing.T) {
	for want, fault := range map[string]func(context.Context) (int64, error){
		"away":                away,
		"panic: oops":         func(context.Context) (int64, error) { panic("oops") },
		"ended its goroutine": func(context.Context) (int64, error) { runtime.Goexit(); return 0, nil },
		// What a loader has gathered when it is cut short must not be served.
		"no data within the timeout of 30s": func(ctx context.Context) (int64, error) { <-ctx.Done(); return -1, nil },
	} {
		withCounter(t, "{}", func(t *testing.T, h *hosted[int64], source *counter) {
			source.setFault(fault)
			pass(100 * time.Second)
			equal(t, h.get(), 1)
			equal(t, h.metric("refdata.age_seconds"), 100)
			equal(t, h.metric("refdata.refreshes failed") > 0, true)
			equal(t, h.health().Facts["age"], "1m40s")
			failsWith(t, h.health().Problem, want)

			source.fault.Store(nil)
			pass(30 * time.Second)
			equal(t, h.get() > 1, true)
			must(t, h.health().Problem)
		})
	}
}

func TestDataPastItsLimitFailsForAPassingCause(t *testing.T) {
	withCounter(t, `{max_age = "5m"}`, func(t *testing.T, h *hosted[int64], source *counter) {
		source.setFault(away)
		pass(5 * time.Minute)
		equal(t, h.get(), 1)
		pass(time.Second)
		_, err := h.Get(newBatch())
		failsWith(t, err, `"rules" is past its max_age of 5m0s, and the last refresh failed: away`)
		equal(t, flow.IsTemporary(err) && errors.Is(err, refdata.ErrTooOld), true)
		failsWith(t, h.health().Problem, "too old")

		h.reconfigure(`{max_age = "1h"}`)
		equal(t, h.get(), 1)
	})
}

func TestARefreshThatHangsHoldsNothingUp(t *testing.T) {
	withCounter(t, "{}", func(t *testing.T, h *hosted[int64], source *counter) {
		release := make(chan struct{})
		source.setFault(func(context.Context) (int64, error) {
			<-release
			return -1, nil
		})
		h.reconfigure("{version = 2}")
		pass(time.Hour)
		equal(t, source.calls.Load(), 1+8)
		failsWith(t, h.health().Problem, "8 earlier refreshes ignore their context")

		close(release)
		pass(0)
		equal(t, h.get(), 1)
		source.fault.Store(nil)
		pass(time.Minute)
		equal(t, h.get(), 10)
	})
}

func TestUnloadLeavesAHungRefreshBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		t.Cleanup(func() { close(release) }) // This runs after Unload.
		source := &counter{}
		source.setFault(func(context.Context) (int64, error) {
			<-release
			return 0, nil
		})
		_, err := load[int64](t, counted, "{}", "{}", source)
		failsWith(t, err, "no data within the timeout")
	})
}

func TestBadParametersAreRefused(t *testing.T) {
	class := classOf(Screen)
	for text, want := range map[string]string{
		`{}`:                           "either file or url",
		`{file = a; url = "http://b"}`: "either file or url",
		`{file = "https://b/c"}`:       "give a URL as url",
		`{url = "b/c"}`:                "http or https",
		`{file = a; token_env = T}`:    "only for a url",
		`{file = a; max_size = 0}`:     "max_size",
	} {
		failsWith(t, class.ReadStatic(node(t, text)).Err, want)
	}
	for text, want := range map[string]string{
		`{period = 0}`:      "period",
		`{timeout = 0}`:     "timeout",
		`{max_age = "30s"}`: "longer than the period of 1m0s",
	} {
		failsWith(t, class.ReadDynamic(node(t, text)).Err, want)
	}
}

func TestAClassIsPlacedAtTheUsersLine(t *testing.T) {
	if site := classOf(counted).Site; !strings.HasPrefix(site, "refdata/refresh_test.go:") {
		t.Errorf("got %s", site)
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	h, err := load[int64](t, counted, "{}", "{}", &counter{})
	must(t, err)
	batch := newBatch()
	equal(t, testing.AllocsPerRun(100, func() { _, _ = h.Get(batch) }), 0)
}
