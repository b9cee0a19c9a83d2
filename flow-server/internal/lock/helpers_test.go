package lock_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
)

type order struct {
	User string    `yson:"user"`
	Shop string    `yson:"shop"`
	At   time.Time `yson:"at"`
}

// part declares something in a job.
type part func(*flow.Job)

func state[T any](name string, from ...flow.Migration[T]) part {
	return func(job *flow.Job) { flow.NewState(job, name, from...) }
}

func from[Old, T any](name string, earlier ...flow.Migration[Old]) flow.Migration[T] {
	return flow.From(name, func(Old) (value T) { return value }, earlier...)
}

func keyBy(columns ...string) part {
	return func(job *flow.Job) { flow.KeyBy[map[string]any](job, columns...) }
}

func idle(*flow.Context, time.Time) error { return nil }

func timer(name string, clock flow.Clock) part {
	return func(job *flow.Job) { flow.NewTimer(job, name).SetClock(clock).OnFire(idle) }
}

func retired(name string) part {
	return func(job *flow.Job) { flow.RetireTimer(job, name, flow.EventClock, idle) }
}

// pipelineOf reads a queue of Row in one computation, and writes that to another.
func pipelineOf[Row any](source, id string, parts ...part) flow.Component {
	return flow.Bundle(flow.FromQueue[Row](source), flow.ToQueue("bills"), flow.Transform(id, func(job *flow.Job) error {
		flow.NewInput[Row](job, source).OnMessage(func(*flow.Context, Row) error { return nil })
		flow.NewOutput[Row](job, "bills")
		for _, declare := range parts {
			declare(job)
		}
		return nil
	}))
}

// bill is the usual pipeline.
func bill(parts ...part) flow.Component {
	return pipelineOf[order]("orders", "bill", append(parts, keyBy("user"))...)
}

func holding[T any]() flow.Component { return bill(state[T]("s")) }

func textOf(t testing.TB, config string, code flow.Component) string {
	t.Helper()
	parsed, err := spec.Parse("", []byte(config))
	if err != nil {
		t.Fatal(err)
	}
	report := server.Check(parsed, spec.CheckOptions{Local: true}, code)
	if report.Lock == "" {
		t.Fatal(report.Findings)
	}
	return report.Lock
}

func parse(t testing.TB, text string) *lock.Stored {
	t.Helper()
	stored, refusal := lock.Parse("p.lock", []byte(text))
	if refusal != nil {
		t.Fatalf("%v in:\n%s", refusal, text)
	}
	return stored
}

// configured is code with a config that is not empty.
type configured struct {
	flow.Component
	config string
}

func lockOf(t testing.TB, code flow.Component) *lock.Stored {
	t.Helper()
	if c, ok := code.(configured); ok {
		return parse(t, textOf(t, c.config, c.Component))
	}
	return parse(t, textOf(t, "{}", code))
}

var changeName = regexp.MustCompile(`accept that with: ACCEPT (\S+)$`)

// upgrade locks each release in turn, accepting what it must, and returns the findings of the last.
// It also holds that each error goes away with its own name and with no other.
func upgrade(t *testing.T, paused bool, releases ...flow.Component) (findings []finding.Finding) {
	t.Helper()
	stored := lockOf(t, releases[0])
	for _, code := range releases[1:] {
		current, options := &lockOf(t, code).Lock, lock.Options{Command: "ACCEPT", Paused: paused}
		verdict := lock.Judge(stored, current, options)
		findings = verdict.Findings
		for _, f := range findings {
			if f.Severity == finding.Warning {
				continue
			}
			options.Accept = append(options.Accept, changeName.FindStringSubmatch(f.Message)[1])
			verdict = lock.Judge(stored, current, options)
			if len(verdict.Findings) != len(findings)-len(options.Accept) {
				t.Fatalf("accepting %q leaves %v", options.Accept, verdict.Findings)
			}
		}
		stored = parse(t, verdict.Next.Text())
		if again := lock.Judge(stored, current, lock.Options{Paused: true}); again.Findings != nil || again.Next.Text() != stored.Text() {
			t.Fatalf("the new lock does not settle: %v\n%s", again.Findings, again.Next.Text())
		}
	}
	return findings
}

// upgradeCase wants one finding that matches each pattern, in order. A pattern without "warning: " wants an error.
type upgradeCase struct {
	name     string
	releases []flow.Component
	want     []string
}

func steps(releases ...flow.Component) []flow.Component { return releases }
func want(patterns ...string) []string                  { return patterns }

func runCases(t *testing.T, paused bool, cases []upgradeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			findings := upgrade(t, paused, c.releases...)
			if len(findings) != len(c.want) {
				t.Fatalf("got %q, want %q", findings, c.want)
			}
			for i, f := range findings {
				isWarning := strings.HasPrefix(c.want[i], "warning: ")
				if !regexp.MustCompile(c.want[i]).MatchString(f.Error()) || isWarning != (f.Severity == finding.Warning) {
					t.Errorf("got %v, want %s", f, c.want[i])
				}
			}
		})
	}
}
