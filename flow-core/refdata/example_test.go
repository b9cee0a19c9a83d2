package refdata_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
)

type Payment struct {
	Cents int64 `yson:"cents"`
}

type Rules struct {
	MaxCents int64 `json:"max_cents"`
}

func (r Rules) Validate() error {
	if r.MaxCents <= 0 {
		return errors.New("max_cents must be positive")
	}
	return nil
}

var Screen = flow.Bundle(
	refdata.Class("Rules", refdata.JSON[Rules]),
	flow.Transform("screen", screen),
)

func screen(job *flow.Job) error {
	rules := refdata.Use[Rules](job, "rules")
	large := flow.NewOutput[Payment](job, "large")
	flow.NewInput[Payment](job, "payments").OnMessage(func(ctx *flow.Context, payment Payment) error {
		current, err := rules.Get(ctx)
		if err != nil {
			return err
		}
		if payment.Cents > current.MaxCents {
			large.Emit(ctx, payment)
		}
		return nil
	})
	return nil
}

func Example() {
	// In main, server.Main(Screen) does the registering.
	var registry driver.Registry
	Screen.Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Name)
	// Output: Rules
}

// A parser of your own can also build an index.
func ExampleClass() {
	blocked := refdata.Class("Blocked", func(text []byte) (map[string]bool, error) {
		cards := map[string]bool{}
		for card := range strings.FieldsSeq(string(text)) {
			cards[card] = true
		}
		return cards, nil
	})

	var registry driver.Registry
	blocked.Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Name)
	// Output: Blocked
}

func ExampleFixed() {
	rules, err := refdata.Fixed(Rules{MaxCents: 500}).Get(context.Background())
	fmt.Println(rules.MaxCents, err)
	// Output: 500 <nil>
}
