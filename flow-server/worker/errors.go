package worker

import (
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/client"
)

// RuleError is a response that a real worker would reject or abort on.
type RuleError struct {
	Rule   string // what was wrong
	Aborts bool   // a real worker would crash instead of failing one job

	err error
}

func (e *RuleError) Error() string { return e.err.Error() }

// Unwrap returns the failure that the rule was a part of.
func (e *RuleError) Unwrap() error { return e.err }

// publicError makes a [RuleError] of an error that holds a violation.
func publicError(err error) error {
	if v, ok := errors.AsType[*client.Violation](err); ok {
		return &RuleError{v.Rule, v.Aborts, err}
	}
	return err
}

// MissingSchemaError reports a schema that is in neither the config nor the [Options].
type MissingSchemaError struct {
	Kind string // "stream", "source", "table" or "sink"
	Name string // the key to give it under
}

func (e *MissingSchemaError) Error() string {
	need := "a schema"
	if e.Kind == "sink" {
		need = "its table's schema, with sort_order on the key columns"
	}
	return fmt.Sprintf("%s %q needs %s, and neither the config nor the code gives one", e.Kind, e.Name, need)
}
