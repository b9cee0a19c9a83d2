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

	text string
}

func (e *RuleError) Error() string { return e.text }

// ruleFailure lets callers find a [RuleError] in an error that holds a violation.
type ruleFailure struct {
	error
	rule *RuleError
}

func (f ruleFailure) Unwrap() []error { return []error{f.rule, f.error} }

func publicError(err error) error {
	if v, ok := errors.AsType[*client.Violation](err); ok {
		return ruleFailure{err, &RuleError{v.Rule, v.Aborts, v.Error()}}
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
