package check_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// shop is a config that agrees with shopCode. Tests edit one of the two.
const shop = `{spec = {
  computations = {
    read = {
      computation_class_name = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";
      source_streams = {queue = {source_class_name = "NYT::NFlow::TQueueSource"}};
      output_stream_ids = [orders];
    };
    bill = {
      computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation";
      group_by_schema = [{name = hash; type = uint64; required = %true; expression = "farm_hash(user)"}; {name = user; type = string}];
      input_stream_ids = [orders];
      output_stream_ids = [bills];
      timer_streams = {due = {}};
      parameters = {internal_states = [seen]; grace = "1m"; retry = {limit = 3}};
      external_state_managers = {"/account" = {}};
      required_resource_ids = {CompanionManager = {}; rates = {alias = fx}};
    };
  };
  streams = {};
  resources = {
    CompanionManager = {resource_class_name = "NYT::NFlow::NCompanion::TCompanionManager"};
    rates = {
      resource_class_name = "NYT::NFlow::NCompanion::TCompanionResource";
      parameters = {companion_resource_class = Rates; base = EUR};
      dependencies = {CompanionManager = {}};
    };
  };
};
dynamic_spec = {
  computations = {bill = {parameters = {discount = 5}}};
  resources = {rates = {parameters = {scale = 100}}};
}}`

type order struct {
	User  string `yson:"user"`
	Cents int64  `yson:"cents"`
}

type cents struct {
	Cents int64 `yson:"cents"`
}

type billParameters struct {
	Grace time.Duration `yson:"grace"`
	Retry struct {
		Limit int `yson:"limit"`
	} `yson:"retry"`
}

type discount struct {
	Percent int `yson:"discount"`
}

func (d discount) Validate() error {
	if d.Percent > 100 {
		return errors.New("discount is above 100")
	}
	return nil
}

type rateSettings struct {
	Base string `yson:"base"`
}

func (s rateSettings) Validate() error {
	if s.Base == "" {
		return errors.New("base is required")
	}
	return nil
}

type rateScale struct {
	Scale int `yson:"scale"`
}

type rates struct{}

func (*rates) Load(context.Context, *flow.ResourceContext[rateSettings, rateScale]) error { return nil }
func (*rates) Unload(context.Context) error                                               { return nil }

var ratesClass = flow.ResourceClass("Rates", func() *rates { panic("a factory ran offline") })

func read[T any](job *flow.Job, streams ...string) {
	flow.NewInput[T](job, streams...).OnMessage(func(*flow.Context, T) error { return nil })
}

// billing is the shop's code with the given types of input and output, and any further declarations.
func billing[In, Out any](more ...func(*flow.Job)) flow.Component {
	return flow.Bundle(ratesClass, flow.Transform("bill", func(job *flow.Job) error {
		read[In](job, "orders")
		flow.NewOutput[Out](job, "bills")
		flow.NewTimer(job, "due").OnFire(func(*flow.Context, time.Time) error { return nil })
		flow.NewState[int64](job, "seen")
		flow.Use[*rates](job, "fx")
		for _, declare := range more {
			declare(job)
		}
		return errors.Join(job.Parameters(&billParameters{}), job.DynamicParameters(&discount{}))
	}))
}

var shopCode = billing[order, cents]()

// edit replaces each odd text, which must be there, with the one after it.
func edit(t testing.TB, text string, changes ...string) string {
	t.Helper()
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(text, changes[i]) {
			t.Fatalf("the config has no %q", changes[i])
		}
		text = strings.Replace(text, changes[i], changes[i+1], 1)
	}
	return text
}

func parse(t testing.TB, text string) *spec.Config {
	t.Helper()
	config, err := spec.Parse("p.yson", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func run(t testing.TB, text string, code flow.Component) check.Report {
	t.Helper()
	return check.Run(parse(t, text), check.Options{Local: true}, []flow.Component{code})
}

// expect wants exactly these findings, in order. Each is "START | PART": the config's text at the
// finding's position starts with START, and the printed finding holds PART.
func expect(t *testing.T, text string, report check.Report, want ...string) {
	t.Helper()
	// Few samples bother with sinks. That warning has a test of its own.
	report.Findings = slices.DeleteFunc(report.Findings, func(f finding.Finding) bool { return strings.Contains(f.Message, "nothing reads") })
	lines, matches := strings.Split(text, "\n"), len(report.Findings) == len(want)
	var got strings.Builder
	for i, f := range report.Findings {
		there := lines[f.Line-1][f.Column-1:]
		fmt.Fprintf(&got, "\n%.20s | %v", there, f)
		if matches {
			start, part, _ := strings.Cut(want[i], " | ")
			matches = strings.HasPrefix(there, start) && strings.Contains(f.Error(), part) &&
				strings.HasPrefix(part, "warning") == (f.Severity == finding.Warning)
		}
	}
	if !matches {
		t.Errorf("got:%s\nwant:\n%s", &got, strings.Join(want, "\n"))
	}
}
