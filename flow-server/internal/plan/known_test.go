package plan

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
)

func TestDeclarationsOfANewerCoreAreRefusedByName(t *testing.T) {
	type Input struct {
		Streams   []string
		EventTime string
		Site      string `driver:"hint"`
	}
	type Declarations struct {
		Inputs          []*Input
		Windows, Alarms []string
	}
	if faults := refuseUnknown(&Declarations{Inputs: []*Input{{Streams: []string{"a"}, Site: "a.go:1"}}}); faults != nil {
		t.Errorf("code that uses nothing new is refused: %v", faults)
	}
	faults := refuseUnknown(&Declarations{Inputs: []*Input{{EventTime: "at"}, {EventTime: "at"}}, Windows: []string{"hour"}})
	text := errors.Join(faults...).Error()
	if len(faults) != 2 || !strings.Contains(text, "Declarations.Windows, which needs a newer flow-server") || !strings.Contains(text, "Input.EventTime") {
		t.Error(text)
	}
}

// This fails when a declaration gains a field. Act on the field in this package, and then list it.
func TestEveryDeclarationOfThisCoreIsKnown(t *testing.T) {
	for _, declaration := range []any{
		driver.Registry{}, driver.Computation{}, driver.Function{}, driver.ResourceClass{}, driver.Module{}, driver.Declarations{},
		driver.Input{}, driver.Output{}, driver.State{}, driver.Key{}, driver.Timer{}, driver.Visitor{}, driver.Use{}, driver.Parameters{},
	} {
		typ := reflect.TypeOf(declaration)
		for field := range typ.Fields() {
			if !strings.Contains(" "+knownFields[typ.Name()]+" ", " "+field.Name+" ") && field.Tag.Get("driver") != "hint" {
				t.Errorf("%v.%s is not known", typ, field.Name)
			}
		}
	}
}
